#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS {
  UintPtr to;
  UintPtr from;
  uint rounds;
};

void main() {
  const uint rounds = args.rounds;
  uint value = args.from.at[0];
  for (uint step = 0; step < rounds; ++step) value = (value ^ (value >> 7)) * 33 + step;
  args.to.at[0] = value;
}
