#version 460
#include "project.glsl"

HALYARD_ARGUMENTS {
  Shape shape;
  Uvec4Ptr matrix;
  Vec4Ptr gain;
  Vec4Ptr residual;
  FloatPtr logits;
};

void main() {
  const Shape shape = args.shape;
  const uvec4 rows = Dealt();
  const vec4 sums = Multiply(shape, args.matrix, min(rows, shape.vocabulary_size - 1),
                             shape.hidden_size, args.residual, true, args.gain);
  if (gl_LocalInvocationID.x != 0) return;
  // A row past the end repeats the last logit, which then never wins: the lower token takes a tie.
  for (uint n = 0; n < kRows; ++n) args.logits.at[rows[n]] = sums[n];
}
