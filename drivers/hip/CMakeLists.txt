halyard_add_library(halyard_hip
  SOURCES abi.cc api.cc context.cc driver.cc executable.cc host_import.cc
  PUBLIC halyard_driver_contract
  PRIVATE halyard_amd_common halyard_driver_common halyard_hip_headers)
set_target_properties(halyard_hip PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(HALYARD_BUILD_PROGRAMS)
  include(testing/tests.cmake)
endif()
