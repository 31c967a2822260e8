#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_GLOBALS { uint totals[4]; };

HALYARD_ARGUMENTS { UintPtr from; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  totals[i] += args.from.at[i];
}
