target_sources(halyard-cts PRIVATE trace_test.cc)
target_link_libraries(halyard-cts PRIVATE nlohmann_json::nlohmann_json)

halyard_add_cts_run(cts_cpu_traced cpu://0,0?trace=/dev/null LABELS sanitize
  SUITES Call Close CommandBuffer Failure FinishAll Fork Lifetime Model Multi Order Slot Thread
         WaitForWrites)
