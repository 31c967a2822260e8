#version 460
#include <halyard/async_copy.glsl>

layout(local_size_x = 128) in;

HALYARD_ARGUMENTS {
  UintPtr a;
  UintPtr b;
  UintPtr scales;
  UintPtr result;
  uint m;
  uint k;
  uint stride;
};

const uint kStages = 3;
const uint kDepth = 32;

HALYARD_TILES(a_tiles, kStages, uint, UintPtr, 4, uvec2(16, kDepth), HALYARD_SWIZZLE(16));
HALYARD_TILES(b_tiles, kStages, uint, UintPtr, 4, uvec2(8, kDepth), HALYARD_DENSE);
HALYARD_TILES(scale_tiles, kStages, uint, UintPtr, 4, uvec2(4, kDepth), HALYARD_DENSE);

void main() {
  const uint first_row = gl_WorkGroupID.x * 16;
  const uint i = gl_LocalInvocationIndex % 16;
  const uint j = gl_LocalInvocationIndex / 16;
  const uint steps = (args.k + kDepth - 1) / kDepth;
  const uvec2 strides = uvec2(args.stride, 1);
  for (uint next = 0; next < steps + kStages - 1; ++next) {
    const bool filling = next < kStages - 1;
    if (!filling) HalyardWaitForCopies();
    const uint stage = next % kStages;
    const uint column = next * kDepth;
    HALYARD_START_COPY(scale_tiles, stage, args.scales, uvec2(4, args.k), uvec2(0, 1),
                       uvec2(0, column));
    HALYARD_START_COPY(a_tiles, stage, args.a, uvec2(args.m, args.k), strides,
                       uvec2(first_row, column));
    HALYARD_START_COPY(b_tiles, stage, args.b, uvec2(8, args.k), strides, uvec2(0, column));
    if (filling || first_row + i >= args.m) continue;
    const uint ready = (next + 1) % kStages;
    uint sum = 0;
    for (uint l = 0; l < kDepth; ++l) {
      sum += HALYARD_TILE_AT(a_tiles, ready, uvec2(i, l)) *
             HALYARD_TILE_AT(b_tiles, ready, uvec2(j, l)) *
             HALYARD_TILE_AT(scale_tiles, ready, uvec2(j % 4, l));
    }
    args.result.at[(first_row + i) * 8 + j] += sum;
  }
}
