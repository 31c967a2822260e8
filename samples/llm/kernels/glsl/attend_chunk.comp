#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  Chunk chunk;
  FloatPtr projected;
  FloatPtr keys;
  FloatPtr values;
  FloatPtr attention;
};

const uint kBand = 16;

// Four consecutive elements of the invocation's token.
vec4 LoadQuad(FloatPtr panel, uint quad) {
  const uint i = 4 * quad * kPanel + gl_LocalInvocationID.x;
  return vec4(panel.at[i], panel.at[i + kPanel], panel.at[i + 2 * kPanel],
              panel.at[i + 3 * kPanel]);
}

// It goes through the cache a band of positions at a time, and keeps the softmax as it goes, so
// that no scores are stored. All invocations load the same keys and values.
void main() {
  if (OwnToken() >= args.chunk.count) return;
  const Shape shape = args.shape;
  const uint position = args.chunk.first + OwnToken();
  const uint end = args.chunk.first + args.chunk.count;
  const uint width = shape.head_size;
  const uint quads = width / 4;
  const uint head = gl_WorkGroupID.x;
  const uint start = head / (shape.heads / shape.kv_heads) * shape.capacity;
  FloatPtr query = Panel(args.projected, ProjectedWidth(shape), head * width);
  FloatPtr result = Panel(args.attention, shape.heads * width, head * width);

  float max_score = kLowest;
  float weight_sum = 0;
  for (uint first = 0; first <= position; first += kBand) {
    Vec4Ptr keys = Vec4Ptr(HeadVector(args.keys, start + first, width));
    Vec4Ptr values = Vec4Ptr(HeadVector(args.values, start + first, width));
    const uint own = position - first;
    const uint last = end - 1 - first;  // The cache may hold anything after it.
    float weights[kBand];
    for (uint n = 0; n < kBand; ++n) weights[n] = 0;
    for (uint i = 0; i < quads; ++i) {
      const vec4 quad = LoadQuad(query, i) * inversesqrt(float(width));
      for (uint n = 0; n < kBand; ++n) weights[n] += dot(quad, keys.at[min(n, last) * quads + i]);
    }

    const float old_max = max_score;
    for (uint n = 0; n < kBand; ++n) {
      if (n <= own) max_score = max(max_score, weights[n]);
    }
    const float correction = first == 0 ? 0 : exp(old_max - max_score);
    weight_sum *= correction;
    for (uint n = 0; n < kBand; ++n) {
      weights[n] = n <= own ? exp(weights[n] - max_score) : 0;
      weight_sum += weights[n];
    }

    const float finish = own < kBand ? 1 / weight_sum : 1;
    for (uint i = 0; i < quads; ++i) {
      vec4 sum = first == 0 ? vec4(0) : LoadQuad(result, i) * correction;
      for (uint n = 0; n < kBand; ++n) sum += weights[n] * values.at[min(n, last) * quads + i];
      for (uint j = 0; j < 4; ++j) {
        result.at[(4 * i + j) * kPanel + gl_LocalInvocationID.x] = sum[j] * finish;
      }
    }
  }
}
