#version 460
#include <halyard/kernel.glsl>

layout(local_size_x = 16, local_size_y = 2) in;

HALYARD_ARGUMENTS { UintPtr to; };

void main() {
  const uint i = gl_GlobalInvocationID.x * 2 + gl_GlobalInvocationID.y;
  args.to.at[i] = i + 1;
}
