# The stage `radv`: AMD's real Vulkan driver under the validation layer, as a discrete RDNA3 card and
# as an APU. Nothing executes there, so no result is checked.

add_executable(halyard_radv_test ${PROJECT_SOURCE_DIR}/drivers/vulkan/radv_test.cc)
halyard_set_options(halyard_radv_test)
target_compile_options(halyard_radv_test PRIVATE -O0)
target_include_directories(halyard_radv_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(halyard_radv_test PRIVATE cts_async_copy_glsl_kernels cts_async_copy_kernels
  cts_glsl_kernels cts_inference_kernels cts_language_kernels cts_portable_kernels cts_sized_kernels
  cts_spirv_kernels halyard GTest::gtest_main)

set(model ${CMAKE_CURRENT_BINARY_DIR}/radv_model)
add_test(NAME radv_model COMMAND llm_random_model ${model})
set_tests_properties(radv_model PROPERTIES LABELS radv FIXTURES_SETUP radv_model)

# halyard_add_radv_test(<name> <card> <RADV_PERFTEST> <command>...)
function(halyard_add_radv_test name card requests)
  # The launcher replaces the newer lavapipe, and keeps its validation layer.
  add_test(NAME radv_${name}_${card}
    COMMAND ${HALYARD_ON_NEW_LAVAPIPE} RADV_PERFTEST=${requests}
            ${HALYARD_SIM_RADV} --target ${card} -- ${Python3_EXECUTABLE}
            ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/validated.py ${ARGN})
  set_tests_properties(radv_${name}_${card} PROPERTIES
    LABELS radv TIMEOUT 1200 FIXTURES_REQUIRED radv_model)
endfunction()

# These suites reach their end although all that they read back is wrong.
set(suites
  Across Argument AsyncCopy Buffer Call Cancellation Close CommandBuffer DeviceImport Dispatch
  DownloadAsync Executable File Global Import Indirect InferredBarriers Matrix Memory Multi Native
  Order PortableMatrix QueueAllocation QueueOptions Slot Spirv Thread Timestamp Trace Transfer)
list(TRANSFORM suites APPEND Test.*)
list(JOIN suites : filter)

foreach(card navi31 gfx1150)
  set(driver_test $<TARGET_FILE:halyard_radv_test> --gtest_brief=1)
  halyard_add_radv_test(driver ${card} "" ${driver_test})
  halyard_add_radv_test(copy_engines ${card} transfer_queue ${driver_test})
  halyard_add_radv_test(cts ${card} transfer_queue
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/results_ignored.py
    $<TARGET_FILE:halyard-cts> --device vulkan --gtest_filter=${filter})
  halyard_add_radv_test(llm ${card} transfer_queue $<TARGET_FILE:halyard-llm>
    --device vulkan --model ${model} --raw --prompt "Once upon a time" --max-tokens 8 --json)
endforeach()
