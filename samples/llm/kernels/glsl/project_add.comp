#version 460
#include "project.glsl"

HALYARD_ARGUMENTS {
  Shape shape;
  Uvec4Ptr matrix;
  uint columns;
  Vec4Ptr source;
  FloatPtr residual;
};

void main() {
  const uvec4 rows = Dealt();
  const vec4 sums =
      Multiply(args.shape, args.matrix, rows, args.columns, args.source, false, Vec4Ptr(uvec2(0)));
  if (gl_LocalInvocationID.x != 0) return;
  for (uint n = 0; n < kRows; ++n) args.residual.at[rows[n]] += sums[n];
}
