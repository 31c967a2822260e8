halyard_add_kernels(math_test_kernels SOURCES halves.cc math.cc AMDGPU_TARGETS gfx90a gfx942)
add_executable(halyard_kernel_math_test math_test.cc ${PROJECT_SOURCE_DIR}/cts/main.cc)
halyard_set_options(halyard_kernel_math_test)
target_compile_options(halyard_kernel_math_test PRIVATE -O0)
target_link_libraries(halyard_kernel_math_test PRIVATE cts_support math_test_kernels)

set(program PROGRAM halyard_kernel_math_test)
halyard_add_cts_run(kernel_math_cpu cpu ${program})
if(TARGET halyard_cuda_headers AND HALYARD_KERNEL_CLANG)
  halyard_add_cts_run(kernel_math_cuda cuda ${program} LAUNCHER halyard_sim cuda --)
endif()

if(NOT HALYARD_SIM_AMD OR NOT TARGET halyard_hsa_headers)
  return()
endif()
get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(clang AND HALYARD_DRIVER_AMDGPU)
  foreach(target gfx90a gfx942)
    halyard_add_cts_run(kernel_math_${target} amdgpu ${program}
      LAUNCHER ${HALYARD_SIM_AMD} --target ${target} --)
  endforeach()
endif()

halyard_add_test(halyard_amd_builtins_test SOURCES ../amdgpu/kernels_test.cc
  LIBRARIES halyard_device_internal halyard_hsa_headers halyard_sim_isa_machine)
target_compile_definitions(halyard_amd_builtins_test PRIVATE
  HALYARD_PREBUILT_FOLDER="${PROJECT_SOURCE_DIR}/device_libs/amdgpu/prebuilt")
