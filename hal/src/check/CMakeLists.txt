halyard_add_layer(halyard_check SOURCES
  clock.cc judge.cc layer.cc overlap.cc report.cc shadow.cc signals.cc state.cc summary.cc track.cc)
