halyard_add_library(halyard_cuda
  SOURCES
    api.cc
    context.cc
    driver.cc
    executable.cc
    features.cc
    formats/cubin.cc
    formats/fatbin.cc
    formats/ptx.cc
    formats/ptx_overlap.cc
    formats/ptx_parts.cc
    formats/reflect.cc
    formats/targets.cc
    graph.cc
    host_import.cc
    launch.cc
    ptx_loader.cc
    scope.cc
  PUBLIC halyard_driver_contract
  PRIVATE halyard_cuda_headers halyard_driver_common halyard_formats PkgConfig::halyard_lz4
          PkgConfig::halyard_zstd)
set(builtins ${PROJECT_SOURCE_DIR}/device_libs/cuda/builtins.ptx)
halyard_embed_text(halyard_cuda ${builtins})
# One translation unit builds in a fraction of the time, and lets the submission path be inlined.
set_target_properties(halyard_cuda PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(HALYARD_BUILD_PROGRAMS)
  include(testing/tests.cmake)
endif()
