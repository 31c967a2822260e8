#version 460
#include "kernels/add.glsl"

HALYARD_ARGUMENTS {
  UintPtr a;
  UintPtr b;
  UintPtr sum;
  Terms terms;
};

void main() {
  UintPtr a = args.a, b = args.b, sum = args.sum;
  Add(a, b, sum, args.terms);
}
