#version 460
#define SIZE 256
#include "kernels/one_source/common.glsl"

HALYARD_ARGUMENTS {
  FloatPtr x;
  FloatPtr mask;
  FloatPtr to;
  uint n;
};

void main() {
  FloatPtr x = args.x;
  FloatPtr mask = args.mask;
  FloatPtr to = args.to;
  const uint n = args.n;
  const uint row = gl_WorkGroupID.x * n;
  float most = kLowest;
  for (uint i = gl_LocalInvocationID.x; i < n; i += SIZE) {
    most = max(most, x.at[row + i] + mask.at[i]);
  }
  most = WorkgroupMax(most);
  float sum = 0;
  for (uint i = gl_LocalInvocationID.x; i < n; i += SIZE) {
    const float power = exp(x.at[row + i] + mask.at[i] - most);
    to.at[row + i] = power;
    sum += power;
  }
  const float scale = 1 / WorkgroupSum(sum);
  for (uint i = gl_LocalInvocationID.x; i < n; i += SIZE) to.at[row + i] *= scale;
}
