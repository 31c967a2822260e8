#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS {
  UintPtr to;
  uint block[256];
};

void main() {
  const uint i = gl_GlobalInvocationID.x;
  args.to.at[i] = args.block[i];
}
