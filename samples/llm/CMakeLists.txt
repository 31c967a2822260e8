include(${PROJECT_SOURCE_DIR}/third_party/llm.cmake)

set(common_kernels kernels/portable/decode.cc kernels/portable/prefill.cc)
set(portable_kernels ${common_kernels} kernels/portable/products.cc)
halyard_add_kernels(llm_kernels
  SOURCES ${portable_kernels}
  HOST_SOURCES ${common_kernels} kernels/host/products.cc
  HOST_LIBRARIES PkgConfig::highway
  PTX_TARGETS ${HALYARD_PTX_TARGETS} sm_75)  # Its tensor cores are the oldest that Matrix uses.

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

# What llm_kernels runs on no device here: the GPUs' products on the CPU, and Matrix on lavapipe.
halyard_add_kernels(llm_portable_kernels SOURCES ${portable_kernels}
  DEFINITIONS HALYARD_LLM_LEAST_MATRIX_LANES=8 HOST_TARGETS PTX_TARGETS AMDGPU_TARGETS)

# One program, so that each device can be a test of its own.
add_executable(llm_test engine/engine_test.cc engine/loader_test.cc text/text_test.cc)
target_link_libraries(llm_test
  PRIVATE llm_kernels llm_portable_kernels llm_testing GTest::gmock_main)
halyard_set_options(llm_test)
target_compile_options(llm_test PRIVATE -O0)
set_target_properties(llm_test PROPERTIES UNITY_BUILD ON)
add_test(NAME llm_test
  COMMAND llm_test --gtest_brief=1 --gtest_filter=-*/vulkan*:*/cuda:*/amdgpu:*/hip)
add_test(NAME llm_checked_test COMMAND llm_test --gtest_brief=1 --gtest_filter=*EngineTest.*/cpu)
set_tests_properties(llm_checked_test PROPERTIES ENVIRONMENT HALYARD_CHECK=1 TIMEOUT 600)

# The cases that reach every form of the matrix product, for targets that differ only in that.
set(product_cases ComputesWith*16* PrefillsPromptsAroundTheEdgesOfTiles PrefillsWithNumbers*)
function(llm_add_product_test name parameter)
  list(TRANSFORM product_cases REPLACE ".+" "*EngineTest.\\0/${parameter}")
  list(JOIN product_cases : filter)
  add_test(NAME ${name}
    COMMAND ${ARGN} $<TARGET_FILE:llm_test> --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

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
llm_add_script_test(llm_instructions_test instructions_test.py)
get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
set_property(TEST llm_instructions_test PROPERTY ENVIRONMENT
  CLANG=${clang} KERNEL_FOLDER=${CMAKE_CURRENT_BINARY_DIR}/llm_kernels_files)
llm_add_script_test(llm_reference_cpu_test reference_test.py cpu)
llm_add_script_test(llm_reference_cards_test reference_test.py cpu://0,0?peer=0)
set_tests_properties(llm_reference_cards_test PROPERTIES LABELS long)

if(HALYARD_TEST_VULKAN)
  add_test(NAME llm_vulkan_test COMMAND llm_test --gtest_brief=1 --gtest_filter=*/vulkan)
  set_tests_properties(llm_vulkan_test PROPERTIES TIMEOUT 600)
  if(HALYARD_ON_NEW_LAVAPIPE)
    llm_add_product_test(llm_vulkan_matrices_test vulkan_matrices ${HALYARD_ON_NEW_LAVAPIPE})
  endif()
  # Few tokens, because the device may be lavapipe.
  llm_add_script_test(llm_reference_vulkan_test reference_test.py vulkan 10)
  set_tests_properties(llm_reference_vulkan_test PROPERTIES LABELS long)
endif()

if(TARGET halyard_sim AND TARGET halyard_cuda)
  set(cases $<TARGET_FILE:llm_test> --gtest_brief=1 --gtest_filter=*/cuda)
  add_test(NAME llm_cuda_test COMMAND halyard_sim cuda -- ${cases})
  add_test(NAME llm_overlapped_test COMMAND halyard_sim cuda --target sm_90 -- ${cases})
  set_tests_properties(llm_cuda_test llm_overlapped_test PROPERTIES TIMEOUT 600)
  llm_add_product_test(llm_sm_75_test cuda halyard_sim cuda --target sm_75 --)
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
