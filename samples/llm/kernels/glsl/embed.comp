#version 460
#include "common.glsl"

layout(local_size_x = 128) in;

HALYARD_ARGUMENTS {
  Shape shape;
  CursorPtr cursor;
  UintPtr tokens;
  Uvec4Ptr embedding;
  Vec4Ptr residual;
};

void main() {
  const Shape shape = args.shape;
  const uint position = args.cursor.at[0].position;
  // The host queues a step ahead, so this may run on `kNoToken`.
  const uint token = min(args.tokens.at[position], shape.vocabulary_size - 1);
  Uvec4Ptr row = MatrixRow(args.embedding, token, shape.hidden_size);
  for (uint i = gl_LocalInvocationID.x; i < shape.hidden_size / 8; i += gl_WorkGroupSize.x) {
    const uvec4 weights = row.at[i];
    args.residual.at[2 * i] = Unpack(weights.xy, shape.format);
    args.residual.at[2 * i + 1] = Unpack(weights.zw, shape.format);
  }

  if (gl_LocalInvocationID.x != 0) return;
  const bool predicts = position + 1 >= args.cursor.at[0].prompt_length;
  const uint workgroups = (shape.vocabulary_size + kRows - 1) / kRows;
  args.cursor.at[0].logit_workgroups[0] = predicts ? workgroups : 0;
}
