halyard_add_layer(halyard_check SOURCES
  clock.cc event_tree.cc judge.cc layer.cc overlap.cc report.cc shadow.cc semaphore_log.cc
  signals.cc state.cc summary.cc time_trees.cc track.cc)

halyard_add_test(halyard_check_test
  SOURCES ../claims_test.cc clock_test.cc growth_test.cc work_test.cc
  LIBRARIES Boost::headers halyard halyard_driver_contract
  LABELS sanitize)
