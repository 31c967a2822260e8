# The suite's runs on the vulkan driver.

set(validated ${Python3_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/validated.py)
set(on_lavapipe LAUNCHER ${HALYARD_ON_LAVAPIPE} ${validated})
halyard_add_cts_run(cts_vulkan vulkan://0,0 DRIVER_ONLY ${on_lavapipe})
halyard_add_cts_run(cts_vulkan_unload vulkan PROGRAM halyard-cts-unload ${on_lavapipe})
foreach(policy spin block)
  halyard_add_cts_run(cts_vulkan_${policy} vulkan?wait=${policy} SUITES Close Order ${on_lavapipe})
endforeach()
# With memory that the host cannot map, as on a discrete card.
halyard_add_cts_run(cts_vulkan_discrete vulkan://?unified=0 ${on_lavapipe}
  SUITES Across Buffer File Global Import Indirect Memory Model Multi Staging Timestamp Transfer)

if(HALYARD_ON_NEW_LAVAPIPE AND HALYARD_CURRENT_GLSLC)
  # This lavapipe has all that the matrix cases need, so one that skips has been refused wrongly.
  halyard_add_cts_run(cts_vulkan_matrices vulkan
    SUITES Matrix PortableMatrix LAUNCHER ${HALYARD_ON_NEW_LAVAPIPE} ${validated})
  set_tests_properties(cts_vulkan_matrices PROPERTIES FAIL_REGULAR_EXPRESSION SKIPPED)
endif()

if(HALYARD_ON_NEW_LAVAPIPE)
  # These run without the newer layer. It takes more of the heap than the first allows, and its own
  # exit handler hangs in the child of a fork.
  set(unlayered
    HeapTest.HundredThousandRebindsAndReplaysLeaveMemoryFlat:ForkTest.*:AllLayersTest.Child*)
  halyard_add_cts_run(cts_vulkan_new_lavapipe vulkan://0,0?unified=0 DRIVER_ONLY
    LAUNCHER ${HALYARD_ON_NEW_LAVAPIPE} ${validated} EXCEPT ${unlayered} LABELS vendors)
  halyard_add_cts_run(cts_vulkan_new_lavapipe_bare vulkan://0,0?unified=0
    LAUNCHER ${HALYARD_ON_NEW_LAVAPIPE} GTEST_FILTER=${unlayered} LABELS vendors)
endif()

# Debian 12's layer does not follow timeline semaphores, and so sees races between any two queues.
if(HALYARD_SIM_RADV AND HALYARD_ON_NEW_LAVAPIPE AND HALYARD_TEST_VULKAN)
  include(${CMAKE_CURRENT_LIST_DIR}/radv.cmake)
endif()
