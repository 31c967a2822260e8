// The push constants point at entries of a table, which the host rewrites between executions.

#version 460
#include "kernels/add.glsl"

layout(buffer_reference, std430, buffer_reference_align = 8) restrict readonly buffer Entry {
  UintPtr words;
};

layout(push_constant) uniform Arguments {
  Entry a;
  Entry b;
  Entry sum;
  Terms terms;
};

void main() {
  UintPtr a_words = a.words, b_words = b.words, sum_words = sum.words;
  Add(a_words, b_words, sum_words, terms);
}
