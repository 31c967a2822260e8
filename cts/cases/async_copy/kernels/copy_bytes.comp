#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#include "request.glsl"

HALYARD_POINTER(BytePtr, uint8_t, 1);

HALYARD_ARGUMENTS {
  BytePtr data;
  BytePtr result;
  CopyRequest request;
};

HALYARD_TILES(tiles, 1, uint8_t, BytePtr, 1, uvec2(4, 64), HALYARD_DENSE);

void main() { COPY_AND_WRITE_OUT(tiles, 4, 64); }
