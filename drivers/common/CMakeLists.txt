halyard_add_library(halyard_driver_common SOURCES exit_gate.cc fork.cc mangled_name.cc
  PUBLIC halyard_driver_contract ${CMAKE_DL_LIBS})
set_target_properties(halyard_driver_common PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
halyard_add_test(halyard_driver_common_test
  SOURCES fork_test.cc mangled_name_test.cc LIBRARIES halyard_driver_common LABELS sanitize)
