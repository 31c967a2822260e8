halyard_add_library(halyard_driver_common SOURCES exit_gate.cc fork.cc mangled_name.cc
  PUBLIC halyard_driver_contract ${CMAKE_DL_LIBS})
set_target_properties(halyard_driver_common PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
halyard_add_test(halyard_driver_common_test
  SOURCES fork_test.cc mangled_name_test.cc LIBRARIES halyard_driver_common LABELS sanitize)

# The stream driver is all templates, so its cases are built into each vendor's test program.

# halyard_add_stream_test(<name> <file>...)
function(halyard_add_stream_test name)
  set(shared commands_test.cc constant_test.cc device_test.cc driver_test.cc guest_test.cc
    queue_test.cc testing/fixture.cc testing/process.cc)
  list(TRANSFORM shared PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/cts/main.cc ${shared} ${ARGN})
  halyard_set_options(${name})
  target_link_libraries(${name} PRIVATE
    cts_support halyard_driver_contract GTest::gmock ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
