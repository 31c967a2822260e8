set(glsl add_totals both_shared echo_struct name_language read_totals)
list(TRANSFORM glsl REPLACE ".+" "kernels/\\0.comp")
halyard_add_kernels(cts_glsl_kernels SOURCES kernels/beside.cc GLSL_SOURCES ${glsl}
  HOST_TARGETS PTX_TARGETS AMDGPU_TARGETS)

target_sources(halyard-cts PRIVATE glsl_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_glsl_kernels)
