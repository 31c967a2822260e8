#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS {
  Uvec2Ptr to;
  UintPtr pointer;
};

void main() { args.to.at[0] = uvec2(args.pointer); }
