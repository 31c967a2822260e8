halyard_add_layer(halyard_capture
  SOURCES layer.cc log.cc mapping.cc operation.cc submit.cc translator.cc
  LIBRARIES halyard_msgpack PkgConfig::halyard_zstd ZLIB::ZLIB)
