#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS { UintPtr to; };

void main() {
  const uvec3 id = gl_GlobalInvocationID;
  const uvec3 grid = gl_NumWorkGroups * gl_WorkGroupSize;
  const uint first = 12 * ((id.z * grid.y + id.y) * grid.x + id.x);
  const uvec3 values[] = {gl_LocalInvocationID, gl_WorkGroupID, gl_WorkGroupSize, gl_NumWorkGroups};
  for (uint i = 0; i < 4; ++i) {
    args.to.at[first + 3 * i] = values[i].x;
    args.to.at[first + 3 * i + 1] = values[i].y;
    args.to.at[first + 3 * i + 2] = values[i].z;
  }
}
