// Each workgroup computes one tile: c + a[0] * b[0] + a[1] * b[1] + ..., with `steps` products.
// Tiles lie one after another, those of `b` by columns and the others by rows. The including file
// defines INPUT and SUM, the types of the factors and of `c`.

#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include <halyard/kernel.glsl>

layout(constant_id = 0) const uint M = 16;
layout(constant_id = 1) const uint N = 16;
layout(constant_id = 2) const uint K = 16;
layout(local_size_x_id = 3) in;  // One subgroup.

HALYARD_POINTER(InputPtr, INPUT, 16);
HALYARD_POINTER(SumPtr, SUM, 16);

HALYARD_ARGUMENTS {
  SumPtr result;
  InputPtr a;
  InputPtr b;
  SumPtr c;
  uint steps;
};

#define Left coopmat<INPUT, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define Right coopmat<INPUT, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define Sum coopmat<SUM, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

Sum MultiplyTile() {
  const uint steps = args.steps;
  Sum sum;
  coopMatLoad(sum, args.c.at, gl_WorkGroupID.x * M * N, N, gl_CooperativeMatrixLayoutRowMajor);
  for (uint i = 0; i < steps; ++i) {
    const uint tile = gl_WorkGroupID.x * steps + i;
    Left left;
    Right right;
    coopMatLoad(left, args.a.at, tile * M * K, K, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(right, args.b.at, tile * K * N, K, gl_CooperativeMatrixLayoutColumnMajor);
    sum = coopMatMulAdd(left, right, sum);
  }
  return sum;
}

void StoreTile(Sum sum) {
  coopMatStore(sum, args.result.at, gl_WorkGroupID.x * M * N, N,
               gl_CooperativeMatrixLayoutRowMajor);
}
