halyard_add_layer(halyard_check SOURCES layer.cc)
