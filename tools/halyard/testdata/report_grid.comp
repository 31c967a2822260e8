#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;
HALYARD_DYNAMIC_SHARED(uint, words);

HALYARD_ARGUMENTS { UintPtr to; };

void main() {
  if (gl_GlobalInvocationID != uvec3(0)) return;
  for (uint axis = 0; axis < 3; ++axis) {
    words[axis] = gl_NumWorkGroups[axis];
    words[3 + axis] = gl_WorkGroupSize[axis];
  }
  for (uint i = 0; i < 6; ++i) args.to.at[i] = words[i];
}
