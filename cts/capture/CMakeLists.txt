target_sources(halyard-cts PRIVATE capture_test.cc ending_test.cc memory_test.cc order_test.cc)
target_link_libraries(halyard-cts PRIVATE absl::cleanup halyard_tool_replay)
