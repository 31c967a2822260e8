halyard_add_layer(halyard_trace SOURCES layer.cc)
