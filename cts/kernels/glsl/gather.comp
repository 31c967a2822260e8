#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS {
  UintPtr to;
  Uvec2Ptr table;
};

void main() {
  const uint i = gl_GlobalInvocationID.x;
  args.to.at[i] = UintPtr(args.table.at[i]).at[0];
}
