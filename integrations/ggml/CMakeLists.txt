# Builds lib/libggml-halyard-X.Y.so for each host. The kernels are the same for all.

include(hosts.cmake)

set(sources
  backend/buffer.cc
  backend/context.cc
  backend/device.cc
  backend/recordings.cc
  backend/registry.cc
  backend/reorder.cc
  backend/stream.cc
  ops/encoder.cc
  ops/kernel_cache.cc
  ops/ops.cc)
set(bundles "")
set(tests "")

# ggml_add_family(<name> [OPS <file>...] KERNELS <argument of halyard_add_kernels>...)
#
# Adds ops/<name>.cc and any other OPS, tests/<name>_test.cc, and the bundle ggml_<name>_kernels.
macro(ggml_add_family name)
  cmake_parse_arguments(family "" "" "OPS;KERNELS" ${ARGN})
  halyard_add_kernels(ggml_${name}_kernels ${family_KERNELS}
    INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
  list(APPEND bundles ggml_${name}_kernels)
  list(APPEND sources ops/${name}.cc ${family_OPS})
  list(APPEND tests ${name}_test.cc)
endmacro()

# Products of few columns.
ggml_add_family(matvec OPS ops/matvec_fusion.cc KERNELS SOURCES kernels/matvec.cc)

# Matrix products and convolutions.
ggml_add_family(matmul KERNELS SOURCES kernels/matmul.cc)
ggml_add_family(convolution KERNELS SOURCES kernels/convolution.cc)

# Attention.
ggml_add_family(attention KERNELS SOURCES kernels/attention.cc)

# Copies.
ggml_add_family(copy KERNELS SOURCES kernels/copy.cc)

# The rest.
ggml_add_family(elementwise OPS ops/tiles.cc KERNELS SOURCES kernels/elementwise.cc)
ggml_add_family(recurrent KERNELS SOURCES kernels/recurrent.cc)
ggml_add_family(reductions KERNELS SOURCES kernels/reductions.cc)
ggml_add_family(rope KERNELS SOURCES kernels/rope.cc)
ggml_add_family(sorting KERNELS SOURCES kernels/sorting.cc)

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
