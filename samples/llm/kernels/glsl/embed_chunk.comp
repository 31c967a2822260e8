#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  Chunk chunk;
  UintPtr prompt;
  Uvec4Ptr embedding;
  FloatPtr residual;
};

void main() {
  if (OwnToken() >= args.chunk.count) return;
  const Shape shape = args.shape;
  const uint token = args.prompt.at[args.chunk.first + OwnToken()];
  Uvec2Ptr row = Uvec2Ptr(MatrixRow(args.embedding, token, shape.hidden_size));
  const uint lane = gl_LocalInvocationID.x;
  FloatPtr residual = Panel(args.residual, shape.hidden_size, 0);
  for (uint i = 0; i < shape.hidden_size / 4; ++i) {
    const vec4 four = Unpack(row.at[i], shape.format);
    for (uint n = 0; n < 4; ++n) residual.at[(4 * i + n) * kPanel + lane] = four[n];
  }
}
