target_sources(halyard-cts PRIVATE
  commands_test.cc oracle_test.cc queues_test.cc scaling_test.cc timeout_test.cc)

# The checker raises no false alarm on the other cases. Left out are those that count allocations,
# which it makes, and one whose 200 queues add to one word atomically, which it cannot know. The
# slow suites after them would show nothing more.
set(left_out HeapTest.Warm* OrderTest.HeldQueuesNeverStopAnother
  ExitTest.* GuestTest.* SemaphoreTest.* SizeTest.*)
list(JOIN left_out ":" left_out)
add_test(NAME cts_cpu_checked COMMAND halyard-cts --device cpu://0,0 --gtest_filter=-${left_out})
set_tests_properties(cts_cpu_checked PROPERTIES ENVIRONMENT HALYARD_CHECK=1 TIMEOUT 1200)
