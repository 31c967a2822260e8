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
  const uvec4 rows = Dealt(gl_NumWorkGroups.x);
  const vec4 sums = Multiply(shape, args.matrix, min(rows, shape.vocabulary_size - 1),
                             shape.hidden_size, args.residual, true, args.gain);
  if (gl_LocalInvocationID.x != 0) return;
  for (uint n = 0; n < kRows; ++n) {
    if (rows[n] < shape.vocabulary_size) args.logits.at[rows[n]] = sums[n];
  }
}
