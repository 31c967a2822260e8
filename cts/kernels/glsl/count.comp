#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS { UintPtr counter; };

void main() { atomicAdd(args.counter.at[0], 1); }
