// The push constant points at the arguments, which the host rewrites between executions.

#version 460
#include "kernels/add.glsl"

layout(buffer_reference, std430, buffer_reference_align = 8) restrict readonly buffer Arguments {
  UintPtr a;
  UintPtr b;
  UintPtr sum;
  Terms terms;
};

layout(push_constant) uniform Push { Arguments args; };

void main() {
  UintPtr a = args.a, b = args.b, sum = args.sum;
  Add(a, b, sum, args.terms);
}
