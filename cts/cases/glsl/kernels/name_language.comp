#version 460
#include <halyard/kernel.glsl>

layout(local_size_x = 1) in;

HALYARD_ARGUMENTS { UintPtr to; };

void main() { args.to.at[0] = 0x47; }  // G
