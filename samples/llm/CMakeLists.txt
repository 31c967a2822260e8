include(${PROJECT_SOURCE_DIR}/third_party/llm.cmake)

set(portable_kernels
  kernels/portable/decode.cc kernels/portable/prefill.cc kernels/portable/rearrange.cc)

halyard_add_kernels(llm_kernels
  SOURCES ${portable_kernels}
  HOST_SOURCES kernels/host/decode.cc kernels/host/prefill.cc kernels/portable/rearrange.cc
  HOST_LIBRARIES PkgConfig::highway
  GLSL_SOURCES
    kernels/glsl/advance.comp
    kernels/glsl/attend.comp
    kernels/glsl/attend_chunk.comp
    kernels/glsl/convert.comp
    kernels/glsl/embed.comp
    kernels/glsl/embed_chunk.comp
    kernels/glsl/gate_chunk.comp
    kernels/glsl/merge_tiles.comp
    kernels/glsl/multiply_chunk.comp
    kernels/glsl/normalize_chunk.comp
    kernels/glsl/project_add.comp
    kernels/glsl/project_gated.comp
    kernels/glsl/project_logits.comp
    kernels/glsl/project_qkv.comp
    kernels/glsl/rotate_chunk.comp)

halyard_add_library(llm
  SOURCES
    engine/engine.cc
    engine/loader.cc
    engine/passes.cc
    engine/pipeline.cc
    engine/program.cc
    engine/rope.cc
    engine/stage.cc
    engine/weights.cc
    hub/download.cc
    hub/hub.cc
    model/checkpoint.cc
    model/config.cc
    model/file.cc
    model/format.cc
    model/json.cc
    text/bpe.cc
    text/chat_template.cc
    text/pattern.cc
    text/prompt.cc
    text/tokenizer.cc
    text/utf8.cc
  PUBLIC
    halyard::halyard nlohmann_json::nlohmann_json
    absl::flat_hash_map absl::str_format absl::strings absl::time
  PRIVATE absl::cleanup CURL::libcurl PkgConfig::pcre2)
target_include_directories(llm PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(llm PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

halyard_add_program(halyard-llm SOURCES main.cc LIBRARIES llm llm_kernels CLI11::CLI11)

halyard_add_library(llm_testing SOURCES testing/plain_llama.cc testing/random_model.cc PUBLIC llm)
set_target_properties(llm_testing PROPERTIES UNITY_BUILD ON)
add_executable(llm_random_model testing/random_model_main.cc)
target_link_libraries(llm_random_model PRIVATE llm_testing CLI11::CLI11)
halyard_set_options(llm_random_model)
target_compile_options(llm_random_model PRIVATE -O0)

halyard_add_kernels(llm_portable_kernels HOST_SOURCES ${portable_kernels})

# One program, so that each device can be a test of its own.
add_executable(llm_test engine/engine_test.cc engine/loader_test.cc text/text_test.cc)
target_link_libraries(llm_test
  PRIVATE llm_kernels llm_portable_kernels llm_testing GTest::gmock_main)
halyard_set_options(llm_test)
target_compile_options(llm_test PRIVATE -O0)
set_target_properties(llm_test PROPERTIES UNITY_BUILD ON)
add_test(NAME llm_test
  COMMAND llm_test --gtest_brief=1 --gtest_filter=-*/vulkan:*/cuda:*/amdgpu:*/hip)
add_test(NAME llm_checked_test COMMAND llm_test --gtest_brief=1 --gtest_filter=*EngineTest.*/cpu)
set_tests_properties(llm_checked_test PROPERTIES ENVIRONMENT HALYARD_CHECK=1 TIMEOUT 600)

# llm_add_script_test(<name> <script> [<argument>...])
function(llm_add_script_test name script)
  add_test(NAME ${name}
    COMMAND ${CMAKE_COMMAND} -E env HALYARD_LLM=$<TARGET_FILE:halyard-llm>
            HALYARD_RANDOM_MODEL=$<TARGET_FILE:llm_random_model>
            ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/tests/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
endfunction()

llm_add_script_test(llm_command_test command_test.py)
llm_add_script_test(llm_download_test download_test.py)
llm_add_script_test(llm_files_test files_test.py)
llm_add_script_test(llm_prompt_test prompt_test.py)
set_tests_properties(llm_test llm_command_test llm_download_test llm_files_test llm_prompt_test
  PROPERTIES LABELS sanitize TIMEOUT 600)
llm_add_script_test(llm_reference_cpu_test reference_test.py cpu)
llm_add_script_test(llm_reference_cards_test reference_test.py cpu://0,0?peer=0)
set_tests_properties(llm_reference_cards_test PROPERTIES LABELS long)

if(HALYARD_DRIVER_VULKAN)
  add_test(NAME llm_vulkan_test COMMAND llm_test --gtest_brief=1 --gtest_filter=*/vulkan)
  set_tests_properties(llm_vulkan_test PROPERTIES TIMEOUT 600)
  # Few tokens, because the device may be lavapipe.
  llm_add_script_test(llm_reference_vulkan_test reference_test.py vulkan 10)
  set_tests_properties(llm_reference_vulkan_test PROPERTIES LABELS long)
endif()

if(TARGET halyard_sim AND TARGET halyard_cuda)
  add_test(NAME llm_cuda_test
    COMMAND halyard_sim cuda -- $<TARGET_FILE:llm_test> --gtest_brief=1 --gtest_filter=*/cuda)
  set_tests_properties(llm_cuda_test PROPERTIES TIMEOUT 600)
endif()

if(HALYARD_SIM_AMD AND TARGET halyard_hip)
  add_test(NAME llm_hip_test
    COMMAND ${HALYARD_SIM_AMD} -- $<TARGET_FILE:llm_test> --gtest_brief=1 --gtest_filter=*/hip)
  set_tests_properties(llm_hip_test PROPERTIES TIMEOUT 600)
endif()

if(HALYARD_SIM_AMD AND TARGET halyard_amdgpu)
  add_test(NAME llm_amdgpu_test
    COMMAND ${HALYARD_SIM_AMD} -- $<TARGET_FILE:llm_test> --gtest_brief=1 --gtest_filter=*/amdgpu)
  set_tests_properties(llm_amdgpu_test PROPERTIES TIMEOUT 600)
endif()
