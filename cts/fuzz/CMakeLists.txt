# One libFuzzer program for all parsers. Only they are compiled again, with coverage counters, so it
# costs no further build of the library and slows no other test.

if(NOT HALYARD_SANITIZE MATCHES address OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

add_library(halyard_fuzzed STATIC)
halyard_set_options(halyard_fuzzed)
target_compile_options(halyard_fuzzed PRIVATE -fsanitize=fuzzer-no-link)
target_compile_definitions(halyard_fuzzed PUBLIC _GLIBCXX_ASSERTIONS)
target_link_libraries(halyard_fuzzed PUBLIC halyard_driver_contract)
# The linters already know these sources from their own targets.
set_target_properties(halyard_fuzzed PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)

halyard_add_program(halyard-fuzz SOURCES harness.cc LIBRARIES halyard_fuzzed)
target_link_options(halyard-fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(halyard-fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
set(kernels hello_kernels cts_glsl_kernels cts_matrix_kernels cts_matrix2_kernels
  cts_portable_kernels cts_spirv_kernels)
list(TRANSFORM kernels REPLACE ".+" "$<TARGET_PROPERTY:\\0,HALYARD_BUNDLE>" OUTPUT_VARIABLE bundles)
add_custom_command(OUTPUT ${seeds}/uri/0
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/compiler
          ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py ${seeds} ${bundles}
          $<$<BOOL:${HALYARD_NVCC}>:--nvcc=${HALYARD_NVCC}>
  DEPENDS seeds.py ${kernels} VERBATIM COMMAND_EXPAND_LISTS)
add_custom_target(halyard_fuzz_seeds DEPENDS ${seeds}/uri/0)
add_dependencies(halyard-fuzz halyard_fuzz_seeds)

# add_fuzzers(<file> PARSERS <name>... SOURCES <file from the root>... [LIBRARIES <library>...])
function(add_fuzzers file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PARSERS;SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  target_sources(halyard_fuzzed PRIVATE ${arg_SOURCES})
  target_link_libraries(halyard_fuzzed PUBLIC ${arg_LIBRARIES})
  target_sources(halyard-fuzz PRIVATE ${file})
  foreach(parser IN LISTS arg_PARSERS)
    # libFuzzer adds what it finds to the first folder. A new one makes each run the same.
    add_test(NAME fuzz_${parser} COMMAND sh -c [[rm -rf "$0" && mkdir "$0" && "$@"]] ${parser}
      $<TARGET_FILE:halyard-fuzz> --parser=${parser} -seed=1 -runs=3000 -malloc_limit_mb=256
      ${parser} ${seeds}/${parser})
    set_tests_properties(fuzz_${parser} PROPERTIES LABELS sanitize TIMEOUT 600)
  endforeach()
endfunction()

add_fuzzers(core.cc
  PARSERS bundle uri
  SOURCES hal/core/device/uri.cc hal/core/executables/bundle.cc hal/core/executables/expand.cc
          hal/core/executables/identify.cc
          drivers/amd/format.cc drivers/cpu/format.cc drivers/cuda/format.cc drivers/formats.cc
          drivers/vulkan/format.cc drivers/vulkan/spirv_sizes.cc
  LIBRARIES PkgConfig::halyard_md PkgConfig::halyard_zstd ZLIB::ZLIB)

add_fuzzers(cpu.cc
  PARSERS host_object
  SOURCES drivers/cpu/elf_file.cc drivers/cpu/host_object.cc drivers/cpu/parameter_list.cc
  LIBRARIES halyard_kernel_headers)

add_fuzzers(tools.cc
  PARSERS capture npy
  SOURCES tools/halyard/npy.cc tools/halyard/python_literal.cc
          tools/halyard/replay/capture_file.cc tools/halyard/replay/decode.cc
          tools/halyard/replay/import_groups.cc
  LIBRARIES halyard_msgpack)

include(${PROJECT_SOURCE_DIR}/third_party/llm.cmake)
add_fuzzers(llm.cc
  PARSERS config safetensors tokenizer
  SOURCES samples/llm/model/checkpoint.cc samples/llm/model/config.cc samples/llm/model/file.cc
          samples/llm/model/json.cc samples/llm/text/bpe.cc samples/llm/text/pattern.cc
          samples/llm/text/tokenizer.cc samples/llm/text/utf8.cc
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::pcre2)

# The readers of NVIDIA's and AMD's formats both use it.
target_sources(halyard_fuzzed PRIVATE ${PROJECT_SOURCE_DIR}/drivers/common/mangled_name.cc)

if(TARGET halyard_cuda)
  add_fuzzers(cuda.cc
    PARSERS cubin fatbin ptx
    SOURCES drivers/cuda/formats/cubin.cc drivers/cuda/formats/fatbin.cc
            drivers/cuda/formats/ptx.cc drivers/cuda/formats/ptx_parts.cc
            drivers/cuda/formats/ptx_overlap.cc drivers/cuda/formats/reflect.cc
    LIBRARIES PkgConfig::halyard_lz4)
endif()

if(TARGET halyard_amd_common)
  add_fuzzers(amd.cc
    PARSERS code_object
    SOURCES drivers/amd/code_object.cc drivers/amd/elf_file.cc
            drivers/amd/metadata.cc drivers/amd/targets.cc)
endif()

if(TARGET halyard_vulkan)
  add_fuzzers(vulkan.cc
    PARSERS spirv
    SOURCES drivers/vulkan/address_flow.cc drivers/vulkan/blocks.cc drivers/vulkan/constants.cc
            drivers/vulkan/grammar.cc drivers/vulkan/known_features.cc drivers/vulkan/module.cc
            drivers/vulkan/module_limits.cc drivers/vulkan/normalize.cc drivers/vulkan/program.cc
            drivers/vulkan/reflection.cc drivers/vulkan/stand_in.cc drivers/vulkan/type_sizes.cc
            drivers/vulkan/newer_rules.cc drivers/vulkan/translated.cc drivers/vulkan/validation.cc
            drivers/vulkan/device_features.cc drivers/vulkan/requirements.cc drivers/vulkan/workgroup.cc
    LIBRARIES SPIRV-Tools-static SPIRV-Headers::SPIRV-Headers)
  target_compile_options(halyard_fuzzed PRIVATE -Wno-missing-field-initializers)
endif()
