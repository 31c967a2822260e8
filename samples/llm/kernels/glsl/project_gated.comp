#version 460
#include "project.glsl"

HALYARD_ARGUMENTS {
  Shape shape;
  Uvec4Ptr matrix;
  Vec4Ptr gain;
  Vec4Ptr residual;
  FloatPtr hidden;
};

void main() {
  // The up matrix follows the gate matrix, so the later rows are the twins of the earlier.
  const uvec4 rows = Dealt();
  const Shape shape = args.shape;
  const vec4 sums =
      Multiply(shape, args.matrix, rows, shape.hidden_size, args.residual, true, args.gain);
  if (gl_LocalInvocationID.x != 0) return;
  const vec2 gated = sums.xy / (1 + exp(-sums.xy)) * sums.zw;
  args.hidden.at[rows.x] = gated.x;
  args.hidden.at[rows.y] = gated.y;
}
