halyard_add_layer(halyard_check SOURCES
  clock_trees.cc event_tree.cc layer.cc overlap.cc queue_checker.cc race_detector.cc report.cc
  semaphore_log.cc shadow.cc signal_clocks.cc state.cc summary.cc vector_clock.cc)

halyard_add_test(halyard_check_test
  SOURCES ../claims_test.cc growth_test.cc vector_clock_test.cc work_test.cc
  LIBRARIES Boost::headers halyard halyard_driver_contract
  LABELS sanitize)
