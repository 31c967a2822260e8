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
