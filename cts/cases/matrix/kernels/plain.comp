#version 460
// The kernel of this bundle that needs no matrices.
#include <halyard/kernel.glsl>

layout(local_size_x = 1) in;

HALYARD_ARGUMENTS {
  UintPtr to;
  uint value;
};

void main() { args.to.at[0] = args.value; }
