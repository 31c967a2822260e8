#version 460
#include "request.glsl"

HALYARD_ARGUMENTS {
  UintPtr data;
  UintPtr result;
  CopyRequest request;
};

HALYARD_TILES(tiles, 1, uint, UintPtr, 4, uvec2(4, 64), HALYARD_ROW_PADDING(1));

void main() { COPY_AND_WRITE_OUT(tiles, 4, 64); }
