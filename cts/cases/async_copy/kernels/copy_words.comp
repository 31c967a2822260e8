#version 460
#include "request.glsl"

HALYARD_ARGUMENTS {
  UintPtr data;
  UintPtr result;
  CopyRequest request;
};

HALYARD_TILES(tiles, 1, uint, UintPtr, 4, uvec2(16, 64), HALYARD_DENSE);

void main() { COPY_AND_WRITE_OUT(tiles, 16, 64); }
