#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS {
  UintPtr to;
  UintPtr from;
  uint add;
};

void main() {
  const uint i = gl_GlobalInvocationID.x;
  args.to.at[i] = 3 * args.from.at[i] + args.add;
}
