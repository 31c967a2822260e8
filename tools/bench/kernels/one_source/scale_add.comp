#version 460
#define SIZE 256
#include "kernels/one_source/common.glsl"

HALYARD_ARGUMENTS {
  FloatPtr x;
  FloatPtr y;
  FloatPtr to;
  uint n;
};

void main() {
  FloatPtr x = args.x;
  FloatPtr y = args.y;
  FloatPtr to = args.to;
  const uint n = args.n;
  const uint row = gl_WorkGroupID.x * n;
  for (uint i = gl_LocalInvocationID.x; i < n; i += SIZE) {
    to.at[row + i] = x.at[row + i] + 0.5 * y.at[row + i];
  }
}
