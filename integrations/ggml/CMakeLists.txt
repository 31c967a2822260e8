# Builds lib/libggml-halyard-X.Y.so for each host. The kernels are the same for all.

include(hosts.cmake)

set(sources
  backend/buffer.cc
  backend/context.cc
  backend/device.cc
  backend/held_writes.cc
  backend/recordings.cc
  backend/registry.cc
  backend/reorder.cc
  backend/stream.cc
  ops/encoder.cc
  ops/kernel_cache.cc
  ops/matvec_fusion.cc
  ops/ops.cc
  ops/tiles.cc)
set(bundles "")
set(tests "")

# A family of ops has a file of its name in ops/, kernels/ and tests/.
foreach(family matvec matmul convolution attention copy elementwise recurrent reductions rope sorting)
  halyard_add_kernels(ggml_${family}_kernels SOURCES kernels/${family}.cc
    INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
  list(APPEND bundles ggml_${family}_kernels)
  list(APPEND sources ops/${family}.cc)
  list(APPEND tests ${family}_test.cc)
endforeach()

foreach(host IN LISTS ggml_hosts)
  ggml_inspect_host(${host})
  set(backend ggml-halyard-${release})
  if(NOT release)
    continue()
  endif()
  add_library(${backend}-headers INTERFACE)
  target_include_directories(${backend}-headers INTERFACE ${PROJECT_SOURCE_DIR})
  target_include_directories(${backend}-headers SYSTEM INTERFACE ${headers})
  target_compile_definitions(${backend}-headers INTERFACE HALYARD_GGML_RELEASE=${release_number})

  # ggml's symbols are left to the host, so that a host of any release gets as far as the refusal.
  add_library(${backend} MODULE ${sources})
  target_link_libraries(${backend} PRIVATE
    ${backend}-headers ${bundles} halyard::halyard
    absl::flat_hash_map absl::node_hash_map absl::strings)
  target_link_options(${backend} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections
    LINKER:-z,nodelete)
  set_target_properties(${backend} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  halyard_set_options(${backend})
endforeach()

if(HALYARD_BUILD_PROGRAMS)
  add_subdirectory(tests/hosts)
  if(HALYARD_GGML_CONDA_DIR)
    add_subdirectory(tests)
  endif()
endif()
