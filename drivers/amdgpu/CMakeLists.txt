halyard_add_library(halyard_amdgpu
  SOURCES
    agent.cc
    buffer.cc
    commands.cc
    device.cc
    driver.cc
    encoder.cc
    executable.cc
    faults.cc
    kernarg_ring.cc
    library.cc
    markers.cc
    packet_ring.cc
    queue.cc
    queue_pool.cc
    submitter.cc
    timeline.cc
  PUBLIC halyard_driver_contract
  PRIVATE halyard_amd_common halyard_driver_common halyard_hsa_headers absl::cleanup
          absl::inlined_vector absl::str_format ${CMAKE_DL_LIBS})
# One translation unit builds in a fraction of the time, and lets the submission path be inlined.
set_target_properties(halyard_amdgpu PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(HALYARD_BUILD_PROGRAMS)
  include(testing/tests.cmake)
endif()
