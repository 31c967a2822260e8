#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  CursorPtr cursor;
  FloatPtr queries;
  FloatPtr keys;
  FloatPtr values;
  TileSoftmaxPtr softmaxes;
  FloatPtr tile_outputs;
};

shared float scores[kTile];
shared float weights[kTile];

void main() {
  const uint position = args.cursor.at[0].position;
  const uint first = gl_WorkGroupID.x * kTile;
  if (first > position) return;
  const Shape shape = args.shape;
  const uint count = min(kTile, position + 1 - first);
  const uint width = shape.head_size;
  const uint head = gl_WorkGroupID.y;
  const uint start = head / (shape.heads / shape.kv_heads) * shape.capacity + first;
  const uint lane = gl_LocalInvocationID.x;

  // First each invocation has a position.
  if (lane < count) {
    Vec4Ptr query = Vec4Ptr(HeadVector(args.queries, head, width));
    Vec4Ptr key = Vec4Ptr(HeadVector(args.keys, start + lane, width));
    float score = 0;
    for (uint i = 0; i < width / 4; ++i) score += dot(query.at[i], key.at[i]);
    scores[lane] = score * inversesqrt(float(width));
  }
  barrier();
  float max_score = kLowest;
  for (uint t = 0; t < count; ++t) max_score = max(max_score, scores[t]);
  if (lane < count) weights[lane] = exp(scores[lane] - max_score);
  barrier();

  // Then each has elements of the output.
  const uint tile = head * gl_NumWorkGroups.x + gl_WorkGroupID.x;
  FloatPtr values = HeadVector(args.values, start, width);
  for (uint i = lane; i < width; i += kLanes) {
    float sum = 0;
    float weight_sum = 0;
    for (uint t = 0; t < count; ++t) {
      sum += weights[t] * values.at[t * width + i];
      weight_sum += weights[t];
    }
    HeadVector(args.tile_outputs, tile, width).at[i] = sum;
    if (i == 0) args.softmaxes.at[tile] = TileSoftmax(max_score, weight_sum);
  }
}
