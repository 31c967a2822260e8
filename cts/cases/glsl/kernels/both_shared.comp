#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS {
  UintPtr to;
  uint words;
};

shared uint declared[4];
HALYARD_DYNAMIC_SHARED(uint, dynamic);

void main() {
  const uint local = gl_LocalInvocationID.x;
  declared[local] = 10 + local;
  dynamic[local] = 20 + local;
  dynamic[args.words - 4 + local] = 30 + local;
  barrier();
  const uint next = (local + 1) % 4;
  args.to.at[local] = declared[next];
  args.to.at[4 + local] = dynamic[next];
  args.to.at[8 + local] = dynamic[args.words - 4 + next];
}
