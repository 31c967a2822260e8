#version 460
#include "kernels/add.glsl"

HALYARD_ARGUMENTS {
  UintPtr a;
  UintPtr b;
  UintPtr sum;
  Terms terms;
};

void main() { Add(args.a, args.b, args.sum, args.terms); }
