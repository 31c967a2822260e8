#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  Chunk chunk;
  FloatPtr gain;
  FloatPtr residual;
  FloatPtr normal;
};

void main() {
  if (OwnToken() >= args.chunk.count) return;
  const uint width = args.shape.hidden_size;
  const uint lane = gl_LocalInvocationID.x;
  FloatPtr gain = args.gain;
  FloatPtr residual = Panel(args.residual, width, 0);
  FloatPtr normal = Panel(args.normal, width, 0);
  float squares = 0;
  for (uint i = 0; i < width; ++i) {
    const float x = residual.at[i * kPanel + lane];
    squares += x * x;
  }
  const float scale = inversesqrt(squares / float(width) + args.shape.norm_epsilon);
  for (uint i = 0; i < width; ++i) {
    normal.at[i * kPanel + lane] = residual.at[i * kPanel + lane] * gain.at[i] * scale;
  }
}
