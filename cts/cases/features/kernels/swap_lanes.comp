#version 460
#extension GL_KHR_shader_subgroup_shuffle : require
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS { UintPtr to; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  args.to.at[2 * i] = gl_SubgroupInvocationID;
  args.to.at[2 * i + 1] = subgroupShuffle(3 * gl_SubgroupInvocationID, gl_SubgroupInvocationID ^ 1);
}
