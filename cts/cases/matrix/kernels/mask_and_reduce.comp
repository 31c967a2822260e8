#version 460
// In each tile of the product, keeps the lower triangle, and then gives each element its row's sum.
#extension GL_NV_cooperative_matrix2 : require
#define INPUT float16_t
#define SUM float
#include "multiply.glsl"

float Mask(const in uint row, const in uint column, const in float element) {
  return column <= row ? element : 0.0;
}

float Add(const in float left, const in float right) { return left + right; }

void main() {
  Sum masked;
  coopMatPerElementNV(masked, MultiplyTile(), Mask);
  Sum sums;
  coopMatReduceNV(sums, masked, gl_CooperativeMatrixReduceRowNV, Add);
  StoreTile(sums);
}
