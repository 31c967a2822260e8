#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  Chunk chunk;
  Vec2Ptr rotations;
  FloatPtr projected;
  FloatPtr keys;
  FloatPtr values;
};

// Workgroup x has a head: of the queries, then of the keys, and then of the values.
void main() {
  if (OwnToken() >= args.chunk.count) return;
  const Shape shape = args.shape;
  const uint position = args.chunk.first + OwnToken();
  const uint half_size = shape.head_size / 2;
  const uint head = gl_WorkGroupID.x;
  const bool is_value = head >= shape.heads + shape.kv_heads;
  Vec2Ptr rotations = args.rotations;
  FloatPtr panel = Panel(args.projected, ProjectedWidth(shape), head * shape.head_size);
  FloatPtr source = HALYARD_ADVANCE(FloatPtr, panel, 4 * gl_LocalInvocationID.x);

  FloatPtr target = source;
  uint stride = kPanel;
  if (head >= shape.heads) {
    const uint slot = (head - shape.heads) % shape.kv_heads * shape.capacity + position;
    target = HeadVector(is_value ? args.values : args.keys, slot, shape.head_size);
    stride = 1;
  }
  for (uint i = 0; i < half_size; ++i) {
    const vec2 turn = is_value ? vec2(1, 0) : rotations.at[position * half_size + i];
    const vec2 twins = vec2(source.at[i * kPanel], source.at[(i + half_size) * kPanel]);
    target.at[i * stride] = twins.x * turn.x - twins.y * turn.y;
    target.at[(i + half_size) * stride] = twins.y * turn.x + twins.x * turn.y;
  }
}
