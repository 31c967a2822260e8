#version 460
#define SIZE 256
#include "kernels/one_source/common.glsl"

HALYARD_ARGUMENTS {
  FloatPtr x;
  FloatPtr gain;
  FloatPtr to;
  uint n;
};

void main() {
  FloatPtr x = args.x;
  FloatPtr gain = args.gain;
  FloatPtr to = args.to;
  const uint n = args.n;
  const uint row = gl_WorkGroupID.x * n;
  float squares = 0;
  for (uint i = gl_LocalInvocationID.x; i < n; i += SIZE) squares += x.at[row + i] * x.at[row + i];
  const float scale = inversesqrt(WorkgroupSum(squares) / float(n) + 1e-5);
  for (uint i = gl_LocalInvocationID.x; i < n; i += SIZE) {
    to.at[row + i] = x.at[row + i] * scale * gain.at[i];
  }
}
