halyard_add_library(kernel_reassociated SOURCES reassociated.cc PUBLIC halyard_kernel_headers)
target_include_directories(kernel_reassociated PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(kernel_reassociated PRIVATE
  -O3 -fno-math-errno -fassociative-math -fno-signed-zeros -fno-trapping-math)
halyard_add_test(kernel_plain_code_test
  SOURCES plain_code_test.cc LIBRARIES cts_math_promises kernel_reassociated)

halyard_internal_find_amdgpu_clang()
get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(clang)
  add_test(NAME kernel_instructions_test
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/instructions_test.py)
  set_tests_properties(kernel_instructions_test PROPERTIES ENVIRONMENT
    "CLANG=${clang};CXX=${CMAKE_CXX_COMPILER};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../async_copy")
endif()

if(NOT HALYARD_SIM_AMD OR NOT TARGET halyard_hsa_headers)
  return()
endif()
halyard_add_test(halyard_amd_builtins_test SOURCES ../amdgpu/kernels_test.cc
  LIBRARIES halyard_device_internal halyard_hsa_headers halyard_sim_isa_machine)
target_compile_definitions(halyard_amd_builtins_test PRIVATE
  HALYARD_PREBUILT_FOLDER="${PROJECT_SOURCE_DIR}/device_libs/amdgpu/prebuilt")
