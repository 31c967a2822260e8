// The kernels that mostly move numbers about. They take little of the time and have no barriers, so
// the CPU runs them as they are.

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"
#include "kernels/portable/numbers.h"
#include "kernels/portable/panels.h"

// Kernels are declared at global scope.
using namespace halyard::kernel;
using namespace halyard::llm;

HALYARD_KERNEL(convert, Conversion conversion, const uint32_t* from, uint32_t* to,
               Misfits* misfits) {
  const size_t pair = GlobalId().x;
  if (pair >= conversion.pairs) return;
  uint32_t halves = 0;
  for (uint32_t n = 0; n < 2; ++n) {
    const float number = conversion.from_format == kFloat32
                             ? __builtin_bit_cast(float, from[2 * pair + n])
                             : ToFloat(from[pair] >> 16 * n, conversion.from_format);
    if (conversion.to_format == kFloat32) {
      to[2 * pair + n] = __builtin_bit_cast(uint32_t, number);
    } else if (__builtin_fabsf(number) < kFloat16Overflow) {
      halves |= uint32_t{FloatToHalf(number)} << 16 * n;
    } else if (AtomicAdd(&misfits->count, 1u) == 0) {
      misfits->example = number;
    }
  }
  if (conversion.to_format == kFloat16) to[pair] = halves;
}

HALYARD_KERNEL(embed_chunk, Shape shape, Chunk chunk, const uint32_t* prompt,
               const EightWeights* embedding, float* residual) {
  // The CPU computes on some lanes past the end, which stray subnormal numbers would slow down.
  const size_t token = prompt[chunk.first + Min(OwnToken(), chunk.count - 1)];
  const size_t loads = shape.hidden_size / 8;
  float* out = OwnLane(residual, shape.hidden_size);
  for (size_t i = 0; i < loads; ++i) {
    const EightWeights weights = embedding[token * loads + i];
    for (uint32_t n = 0; n < 8; ++n) {
      out[(8 * i + n) * kPanel] = WeightAt(weights, n, shape.format);
    }
  }
}

// Workgroup x has a head: of the queries, then of the keys, and then of the values.
HALYARD_KERNEL(rotate_chunk, Shape shape, Chunk chunk, const float* rotations, float* projected,
               float* keys, float* values) {
  if (OwnToken() >= chunk.count) return;
  const size_t position = chunk.first + OwnToken();
  const size_t width = shape.head_size;
  const uint32_t head = WorkgroupId().x;
  float* in = OwnLane(projected, ProjectedWidth(shape)) + head * width * kPanel;
  const auto rotate_into = [&](float* out, size_t stride) {
    const float* turn = rotations + position * width;
    for (size_t i = 0, twin = width / 2; twin < width; ++i, ++twin, turn += 2) {
      const float cos = turn[0];
      const float sin = turn[1];
      const float x = in[i * kPanel];
      const float y = in[twin * kPanel];
      out[i * stride] = x * cos - y * sin;
      out[twin * stride] = y * cos + x * sin;
    }
  };

  if (head < shape.heads) return rotate_into(in, kPanel);
  const size_t kv_head = (head - shape.heads) % shape.kv_heads;
  const size_t slot = (kv_head * shape.capacity + position) * width;
  if (head < shape.heads + shape.kv_heads) return rotate_into(keys + slot, 1);
  for (size_t i = 0; i < width; ++i) values[slot + i] = in[i * kPanel];
}
