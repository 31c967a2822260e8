#version 460
#include "request.glsl"

HALYARD_ARGUMENTS {
  UintPtr data;
  UintPtr result;
  CopyRequest request;
};

HALYARD_TILES(tiles, 1, uint, UintPtr, 4, uvec3(8, 32, 2), HALYARD_DENSE);

void main() {
  const CopyRequest request = args.request;
  HALYARD_START_COPY(tiles, 0, args.data, Three(request.extent), Three(request.strides),
                     Three(request.origin));
  HalyardWaitForCopies();
  FOR_SHARE(i, 8 * 32 * 2) {
    args.result.at[i] = HALYARD_TILE_AT(tiles, 0, uvec3(i / 64, i / 2 % 32, i % 2));
  }
}
