halyard_add_layer(halyard_capture SOURCES layer.cc)
