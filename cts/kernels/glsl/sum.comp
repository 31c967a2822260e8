#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS {
  UintPtr to;
  UintPtr from;
};

HALYARD_DYNAMIC_SHARED(uint, partial);

void main() {
  const uint local = gl_LocalInvocationID.x;
  partial[local] = args.from.at[gl_GlobalInvocationID.x];
  for (uint stride = gl_WorkGroupSize.x / 2; stride > 0; stride /= 2) {
    barrier();
    if (local < stride) partial[local] += partial[local + stride];
  }
  if (local == 0) args.to.at[gl_WorkGroupID.x] = partial[0];
}
