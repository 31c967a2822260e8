#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  CursorPtr cursor;
  TileSoftmaxPtr softmaxes;
  FloatPtr tile_outputs;
  FloatPtr attention;
};

void main() {
  const uint width = args.shape.head_size;
  const uint head = gl_WorkGroupID.x;
  const uint first = head * ((args.shape.capacity + kTile - 1) / kTile);
  const uint end = first + args.cursor.at[0].position / kTile + 1;
  TileSoftmaxPtr softmaxes = args.softmaxes;
  FloatPtr tile_outputs = args.tile_outputs;
  float max_score = kLowest;
  for (uint t = first; t < end; ++t) max_score = max(max_score, softmaxes.at[t].max_score);

  for (uint i = gl_LocalInvocationID.x; i < width; i += kLanes) {
    float sum = 0;
    float total = 0;
    for (uint t = first; t < end; ++t) {
      const TileSoftmax softmax = softmaxes.at[t];
      const float weight = exp(softmax.max_score - max_score);
      sum += weight * HeadVector(tile_outputs, t, width).at[i];
      total += weight * softmax.weight_sum;
    }
    args.attention.at[head * width + i] = sum / total;
  }
}
