#version 460
#include "request.glsl"

HALYARD_ARGUMENTS {
  UintPtr data;
  UintPtr result;
  CopyRequest request;
  UintPtr pages;
};

HALYARD_TILES(tiles, 1, uint, UintPtr, 4, uvec2(16, 32), HALYARD_SWIZZLE(16));

uint RowOf(uint row) { return args.pages.at[row / 4] * 4 + row % 4; }

void main() {
  const CopyRequest request = args.request;
  HALYARD_START_GATHER(tiles, 0, args.data, Two(request.extent), Two(request.strides),
                       Two(request.origin), RowOf);
  HalyardWaitForCopies();
  FOR_SHARE(i, 16 * 32) args.result.at[i] = HALYARD_TILE_AT(tiles, 0, uvec2(i / 32, i % 32));
}
