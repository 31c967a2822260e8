#version 460
#include "project.glsl"

HALYARD_ARGUMENTS {
  Shape shape;
  CursorPtr cursor;
  Uvec4Ptr matrix;
  Vec4Ptr gain;
  Vec2Ptr rotations;
  Vec4Ptr residual;
  FloatPtr queries;
  FloatPtr keys;
  FloatPtr values;
};

// Rotates the element at `row` with its twin in the second half of the head, and stores both.
void Store(Shape shape, uint row, vec2 twins) {
  const uint position = args.cursor.at[0].position;
  const uint half_size = shape.head_size / 2;
  const uint head = row / shape.head_size;
  const uint i = row % shape.head_size;
  const bool is_value = head >= shape.heads + shape.kv_heads;
  FloatPtr vectors = args.queries;
  uint slot = head;
  if (head >= shape.heads) {
    vectors = is_value ? args.values : args.keys;
    slot = (head - shape.heads) % shape.kv_heads * shape.capacity + position;
  }
  const vec2 turn = is_value ? vec2(1, 0) : args.rotations.at[position * half_size + i];
  FloatPtr target = HeadVector(vectors, slot, shape.head_size);
  target.at[i] = twins.x * turn.x - twins.y * turn.y;
  target.at[i + half_size] = twins.y * turn.x + twins.x * turn.y;
}

void main() {
  const Shape shape = args.shape;
  const uint half_size = shape.head_size / 2;
  const uvec2 pairs = Dealt().xy;
  const uvec2 rows = pairs / half_size * shape.head_size + pairs % half_size;
  const vec4 sums = Multiply(shape, args.matrix, uvec4(rows, rows + half_size), shape.hidden_size,
                             args.residual, true, args.gain);
  if (gl_LocalInvocationID.x != 0) return;
  Store(shape, rows.x, sums.xz);
  Store(shape, rows.y, sums.yw);
}
