halyard_add_layer(halyard_check SOURCES
  clock.cc judge.cc layer.cc overlap.cc report.cc shadow.cc signals.cc state.cc summary.cc track.cc)

halyard_add_test(halyard_check_test
  SOURCES clock.cc growth_test.cc shadow.cc signals.cc
  LIBRARIES halyard_driver_contract
  LABELS sanitize)
