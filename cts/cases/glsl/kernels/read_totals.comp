#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

// Here `totals` has another offset than in add_totals, and is still the same variable.
HALYARD_GLOBALS {
  float bias;
  uint totals[4];
};

HALYARD_ARGUMENTS { UintPtr to; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  args.to.at[i] = totals[i];
}
