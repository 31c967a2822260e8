#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  CursorPtr cursor;
  Uvec4Ptr embedding;
  Vec4Ptr residual;
};

void main() {
  const Shape shape = args.shape;
  // The host queues a step ahead, so this may run on `kNoToken`.
  const uint token = min(args.cursor.at[0].token, shape.vocabulary_size - 1);
  Uvec4Ptr row = MatrixRow(args.embedding, token, shape.hidden_size);
  for (uint i = gl_LocalInvocationID.x; i < shape.hidden_size / 8; i += kLanes) {
    const uvec4 weights = row.at[i];
    args.residual.at[2 * i] = Unpack(weights.xy, shape.format);
    args.residual.at[2 * i + 1] = Unpack(weights.zw, shape.format);
  }
}
