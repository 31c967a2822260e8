halyard_add_kernels(cts_async_copy_kernels SOURCES kernels/portable.cc)
set(glsl copy_box copy_bytes copy_halves copy_padded copy_swizzled copy_words gather_pages multiply)
list(TRANSFORM glsl REPLACE ".+" "kernels/\\0.comp")
halyard_add_kernels(cts_async_copy_glsl_kernels GLSL_SOURCES ${glsl})

target_sources(halyard-cts PRIVATE async_copy_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_async_copy_glsl_kernels cts_async_copy_kernels)

add_executable(cts_missing_wait missing_wait_test.cc ../../main.cc)
target_link_libraries(cts_missing_wait PRIVATE cts_async_copy_kernels cts_support)
halyard_set_options(cts_missing_wait)
target_compile_options(cts_missing_wait PRIVATE -O0)

if(TARGET halyard_cuda)
  set(simulator $<TARGET_FILE:halyard_sim> cuda)
  halyard_add_cts_run(cts_missing_wait_cuda cuda PROGRAM cts_missing_wait LAUNCHER ${simulator} --)
  halyard_add_cts_run(cts_async_copy_sm_75 cuda
    SUITES AsyncCopy LAUNCHER ${simulator} --target sm_75 --)
endif()

if(TARGET halyard_amdgpu AND HALYARD_SIM_AMD)
  foreach(target gfx90a gfx942)
    halyard_add_cts_run(cts_missing_wait_${target} amdgpu
      PROGRAM cts_missing_wait LAUNCHER ${HALYARD_SIM_AMD} --target ${target} --)
  endforeach()
  # The whole suite runs on gfx90a, which has another instruction.
  halyard_add_cts_run(cts_async_copy_gfx942 amdgpu
    SUITES AsyncCopy LAUNCHER ${HALYARD_SIM_AMD} --target gfx942 --)
endif()

get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
list(JOIN HALYARD_AMDGPU_TARGETS , names)
halyard_internal_ask(targets --architecture=unknown --amdgpu=${names})
if(clang AND TARGET halyard_sim_isa_machine AND gfx942 IN_LIST amdgpu_targets
   AND gfx950 IN_LIST amdgpu_targets)
  halyard_add_test(async_copy_gfx950_test SOURCES gfx950_test.cc LIBRARIES halyard_sim_isa_machine)
  add_dependencies(async_copy_gfx950_test cts_async_copy_kernels)
  target_compile_definitions(async_copy_gfx950_test PRIVATE
    KERNEL_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/cts_async_copy_kernels_files")
endif()
