halyard_add_kernels(cts_library_kernels SOURCES kernels/dot_block.cc kernels/library.cc)

halyard_add_library(cts_math_promises SOURCES math_promises.cc)
target_include_directories(cts_math_promises PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(cts_math_promises PRIVATE -O1)

target_sources(halyard-cts PRIVATE
  atomics_test.cc dot_block_test.cc math_test.cc numbers_test.cc subgroup_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_library_kernels cts_math_promises)

# The whole suite runs on each driver's usual target. These others have code of their own.
set(suites SUITES KernelAtomics KernelDotBlock KernelForms KernelMath KernelNumbers KernelSubgroup)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(target x86_64 x86_64-avx2)
    halyard_add_cts_run(cts_library_${target} cpu?target=${target} ${suites})
    set_tests_properties(cts_library_${target} PROPERTIES
      SKIP_REGULAR_EXPRESSION "this processor takes")
  endforeach()
endif()
if(HALYARD_DRIVER_CUDA AND TARGET halyard_cuda_headers)
  halyard_add_cts_run(cts_library_sm_75 cuda ${suites} LAUNCHER halyard_sim cuda --target sm_75 --)
endif()
if(HALYARD_DRIVER_AMDGPU AND HALYARD_SIM_AMD)
  halyard_add_cts_run(cts_library_gfx942 amdgpu ${suites}
    LAUNCHER ${HALYARD_SIM_AMD} --target gfx942 --)
endif()
