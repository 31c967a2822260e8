#version 460
#include <halyard/kernel.glsl>

layout(local_size_x = 1) in;

HALYARD_ARGUMENTS { UintPtr result; };

void main() { args.result.at[0] = 0; }
