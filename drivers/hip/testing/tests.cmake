# The hip driver's tests. They and the conformance suite run on the real HIP, over a simulated
# kernel driver.

halyard_internal_find_amdgpu_clang()
get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(NOT clang OR NOT HALYARD_SIM_AMD OR NOT HALYARD_SIM_ROCM_DIR)
  message(STATUS "Halyard: the hip driver's tests are left out; they need clang and ROCm 6.3.")
  return()
endif()

halyard_add_stream_test(halyard_hip_test
  api_test.cc
  commands_test.cc
  context_test.cc
  executable_test.cc
  host_import_test.cc
  raw_graph_test.cc
  testing/fixture.cc
  testing/spy.cc)
target_link_libraries(halyard_hip_test PRIVATE halyard_hip_headers halyard_sim_amd_control)
target_link_options(halyard_hip_test PRIVATE LINKER:--wrap=dlopen LINKER:--wrap=dlsym)
halyard_add_amd_tests(halyard_hip_test ${clang})
if(TARGET halyard_amdgpu)
  target_sources(halyard_hip_test PRIVATE beside_amdgpu_test.cc)
endif()

# None has the label `sanitize`, since HIP itself leaks a few objects.
set(simulated ${HALYARD_SIM_AMD} --gpus 2)
halyard_add_cts_run(halyard_hip_test hip://0 PROGRAM halyard_hip_test LAUNCHER ${simulated} --)
halyard_add_cts_run(cts_hip hip://0,1 DRIVER_ONLY LAUNCHER ${simulated} --)
halyard_add_cts_run(cts_hip_unload hip://0 PROGRAM halyard-cts-unload LAUNCHER ${simulated} --)
halyard_add_cts_run(cts_hip_gfx942 hip://1,0?wait=block
  LAUNCHER ${simulated} --target gfx90a,gfx942 --large-bar --seed 2 --
  SUITES Argument Close Global Import Order)

if(HALYARD_SIM_AMD_OLD)
  set(old ${HALYARD_SIM_AMD_OLD} --gpus 2 --)
  halyard_add_cts_run(halyard_hip_5_test hip://0 PROGRAM halyard_hip_test LAUNCHER ${old}
    SUITES Caller Card Child CodeObject Constant Interop NativeCapture PeerAccess RawGraph Refusal
           Registry Runtime Stream
    LABELS vendors)
  halyard_add_cts_run(cts_hip_5 hip://0,1 LAUNCHER ${old}
    SUITES Argument CommandBuffer Dispatch Global Import Indirect Model Multi Order Slot Transfer
    LABELS vendors)
endif()
