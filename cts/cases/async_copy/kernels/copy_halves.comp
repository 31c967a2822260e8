#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#include "request.glsl"

HALYARD_POINTER(HalfPtr, uint16_t, 2);

HALYARD_ARGUMENTS {
  HalfPtr data;
  HalfPtr result;
  CopyRequest request;
};

HALYARD_TILES(tiles, 1, uint16_t, HalfPtr, 2, uvec2(4, 64), HALYARD_DENSE);

void main() { COPY_AND_WRITE_OUT(tiles, 4, 64); }
