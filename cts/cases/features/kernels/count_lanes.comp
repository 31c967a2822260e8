#version 460
#extension GL_KHR_shader_subgroup_ballot : require
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS { UintPtr to; };

void main() { args.to.at[gl_GlobalInvocationID.x] = subgroupBallotBitCount(subgroupBallot(true)); }
