// The buffers' addresses are push constants.

#version 460
#include "kernels/add.glsl"

layout(push_constant) uniform Arguments {
  UintPtr a;
  UintPtr b;
  UintPtr sum;
  Terms terms;
};

void main() { Add(a, b, sum, terms); }
