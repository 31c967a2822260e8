#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS { UintPtr words; };

shared uint tile[64];

void main() {
  const uint local = gl_LocalInvocationID.x;
  tile[local] = args.words.at[gl_GlobalInvocationID.x];
  barrier();
  args.words.at[gl_GlobalInvocationID.x] = tile[gl_WorkGroupSize.x - 1 - local];
}
