# Only a current glslc has cooperative matrices. Without one, each bundle has just the plain kernel.
if(HALYARD_CURRENT_GLSLC)
  set(HALYARD_GLSLC ${HALYARD_CURRENT_GLSLC})
  set(products f16_f16 f16_f32 i8_i32 u8_u32)
  list(TRANSFORM products REPLACE ".+" "kernels/multiply_\\0.comp")
  set(second_version kernels/mask_and_reduce.comp)
endif()
halyard_add_kernels(cts_matrix_kernels GLSL_SOURCES kernels/plain.comp ${products})
halyard_add_kernels(cts_matrix2_kernels
  GLSL_SOURCES kernels/plain.comp ${second_version} GLSL_OPTIONS --target-env=vulkan1.3)

target_sources(halyard-cts PRIVATE matrix_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_matrix_kernels cts_matrix2_kernels)

# sm_75 has matrix instructions of its own.
halyard_add_kernels(cts_portable_matrix_kernels
  SOURCES kernels/guide.cc kernels/portable.cc PTX_TARGETS ${HALYARD_PTX_TARGETS} sm_75)
target_sources(halyard-cts PRIVATE portable_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_portable_matrix_kernels)

# The whole suite runs on sm_80 and gfx90a. These targets have other instructions.
if(TARGET halyard_cuda)
  halyard_add_cts_run(cts_matrix_sm_75 cuda
    SUITES PortableMatrix LAUNCHER $<TARGET_FILE:halyard_sim> cuda --target sm_75 --)
endif()
if(TARGET halyard_amdgpu AND HALYARD_SIM_AMD)
  foreach(target gfx908 gfx942)
    halyard_add_cts_run(cts_matrix_${target} amdgpu
      SUITES PortableMatrix LAUNCHER ${HALYARD_SIM_AMD} --target ${target} --)
  endforeach()
endif()

get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(clang)
  add_test(NAME matrix_instructions_test
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/instructions_test.py)
  set_tests_properties(matrix_instructions_test PROPERTIES
    ENVIRONMENT "CLANG=${clang};PYTHONPATH=${PROJECT_SOURCE_DIR}/device_libs/async_copy")
endif()
