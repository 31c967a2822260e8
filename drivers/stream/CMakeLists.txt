# The stream driver is all templates, so its cases are built into each vendor's test program.

# halyard_add_stream_test(<name> <file>...)
function(halyard_add_stream_test name)
  set(shared ../common/constant_test.cc ../common/guest_test.cc ../common/testing/process.cc
    commands_test.cc device_test.cc driver_test.cc queue_test.cc testing/fixture.cc)
  list(TRANSFORM shared PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/cts/main.cc ${shared} ${ARGN})
  halyard_set_options(${name})
  target_link_libraries(${name} PRIVATE
    cts_support halyard_driver_contract GTest::gmock ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
