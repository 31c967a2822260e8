include(${PROJECT_SOURCE_DIR}/third_party/cublas.cmake)
if(NOT TARGET halyard_cublas OR NOT HALYARD_KERNEL_CLANG)
  message(STATUS "Halyard: samples/cublas is left out; it needs the CUDA toolkit and clang.")
  return()
endif()

halyard_add_kernels(cublas_kernels SOURCES kernels.cc AMDGPU_TARGETS)
halyard_add_program(halyard-cublas SOURCES main.cc LIBRARIES halyard halyard_cublas cublas_kernels)

# cuBLAS needs a real card, so the sample itself runs only in the hardware kit.
add_test(NAME cublas_refuses_other_drivers COMMAND halyard-cublas cpu)
set_tests_properties(cublas_refuses_other_drivers PROPERTIES TIMEOUT 60
  PASS_REGULAR_EXPRESSION "^halyard-cublas: cuBLAS needs a cuda device, not cpu://0\n$")
