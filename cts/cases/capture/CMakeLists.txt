halyard_add_kernels(cts_poll_kernels HOST_SOURCES kernels/poll.cc)

target_sources(halyard-cts PRIVATE capture_test.cc ending_test.cc memory_test.cc order_test.cc)
target_link_libraries(halyard-cts PRIVATE absl::cleanup cts_poll_kernels halyard_tool_replay)
