add_library(halyard_sim_cuda_control INTERFACE)
target_include_directories(halyard_sim_cuda_control INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(halyard_sim_cuda_control INTERFACE ${CMAKE_DL_LIBS})

halyard_add_library(halyard_sim_cuda_settings
  SOURCES settings.cc
  PUBLIC halyard_cuda_headers halyard_sim_cuda_control)

add_subdirectory(ptx)

file(STRINGS ${HALYARD_CUDA_INCLUDE_DIR}/cuda.h error_names REGEX "^ +CUDA_(SUCCESS|ERROR_[A-Z0-9_]+) += ")
list(TRANSFORM error_names REPLACE "^ +([A-Z0-9_]+) .*" "    {\\1, \"\\1\"},")
list(JOIN error_names "\n" error_names)
configure_file(error_names.h.in generated/error_names.h @ONLY)

add_library(halyard_sim_cuda SHARED
  api/call.cc api/context.cc api/control.cc api/device.cc api/entry_points.cc api/graph.cc
  api/launch.cc api/memory.cc api/module.cc api/stream.cc api/tensor_map.cc api/transfer.cc
  driver/driver.cc driver/memory.cc driver/module.cc driver/scheduler.cc driver/work.cc)
halyard_set_options(halyard_sim_cuda)
target_include_directories(halyard_sim_cuda SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(halyard_sim_cuda
  PUBLIC halyard_cuda_headers halyard_sim_cuda_control
  PRIVATE halyard_sim_cuda_settings halyard_sim_ptx PkgConfig::halyard_lz4 PkgConfig::halyard_zstd
          Threads::Threads)
# It is never unloaded, since its threads never end.
target_link_options(halyard_sim_cuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic LINKER:-z,nodelete)
set_target_properties(halyard_sim_cuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/halyard-sim/cuda)

add_subdirectory(testing)
