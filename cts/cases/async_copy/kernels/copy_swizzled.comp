#version 460
#include "request.glsl"

HALYARD_ARGUMENTS {
  UintPtr data;
  UintPtr result;
  CopyRequest request;
  UintPtr stored;
};

HALYARD_TILES(tiles, 1, uint, UintPtr, 4, uvec2(32, 16), HALYARD_SWIZZLE(16));

void main() {
  COPY_AND_WRITE_OUT(tiles, 32, 16);
  FOR_SHARE(i, 32 * 16) args.stored.at[i] = tiles[0][i];
}
