#version 460
#define SIZE 64
#include "kernels/one_source/common.glsl"

vec4 Widen(uvec2 halves) { return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y)); }

HALYARD_ARGUMENTS {
  Uvec4Ptr matrix;
  Vec4Ptr x;
  FloatPtr to;
  uint n;
};

void main() {
  Uvec4Ptr matrix = args.matrix;
  Vec4Ptr x = args.x;
  FloatPtr to = args.to;
  const uint n = args.n;
  const uint first = gl_WorkGroupID.x * kProductRows * n;
  float sums[kProductRows] = {0, 0, 0, 0};
  for (uint i = 16 * gl_LocalInvocationID.x; i < n; i += 16 * SIZE) {
    vec4 inputs[4];
    [[unroll]] for (uint part = 0; part < 4; ++part) inputs[part] = x.at[i / 4 + part];
    [[unroll]] for (uint row = 0; row < kProductRows; ++row) {
      [[unroll]] for (uint part = 0; part < 2; ++part) {
        const uvec4 halves = matrix.at[(first + row * n + i) / 8 + part];
        sums[row] += dot(Widen(halves.xy), inputs[2 * part]);
        sums[row] += dot(Widen(halves.zw), inputs[2 * part + 1]);
      }
    }
  }
  StoreSums(sums, to);
}
