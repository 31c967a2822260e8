// The prefill kernels that take little of its time, and the conversion of weights. Neighbouring
// invocations have neighbouring tokens, so they load neighbouring floats and need no barrier.

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"
#include "kernels/portable/panels.h"
#include "kernels/portable/vectors.h"

// Kernels are declared at global scope.
using namespace halyard::kernel;
using namespace halyard::llm;

namespace {

// The loads of one invocation that are in flight together, since no store comes between them.
constexpr size_t kBatch = kIsCpu ? 4 : kWidthMultiple;

float ToFloat(uint16_t bits, uint32_t format) {
  if (format == kFloat16) return Half::FromBits(bits);
  return BFloat16::FromBits(bits);
}

}  // namespace

// Workgroup x has `kLanes` pairs.
HALYARD_STRIDED_KERNEL(kLanes, convert, Conversion conversion, const uint32_t* from, uint32_t* to,
                       Misfits* misfits) {
  const size_t first = size_t{WorkgroupId().x} * kLanes;
  const size_t end = Min(first + kLanes, size_t{conversion.pairs});
  for (size_t pair = first + LocalId().x; pair < end; pair += WorkgroupSize().x) {
    uint32_t halves = 0;
    for (uint32_t n = 0; n < 2; ++n) {
      const float number =
          conversion.from_format == kFloat32
              ? __builtin_bit_cast(float, from[2 * pair + n])
              : ToFloat(static_cast<uint16_t>(from[pair] >> 16 * n), conversion.from_format);
      if (conversion.to_format == kFloat32) {
        to[2 * pair + n] = __builtin_bit_cast(uint32_t, number);
      } else if (Abs(number) < kFloat16Overflow) {
        halves |= uint32_t{FloatToHalf(number)} << 16 * n;
      } else if (AtomicAdd(&misfits->count, 1u) == 0) {
        misfits->example = number;
      }
    }
    if (conversion.to_format == kFloat16) to[pair] = halves;
  }
}

template <typename Weight>
HALYARD_STRIDED_TEMPLATE(kLanes, embed_chunk, Shape shape, Chunk chunk, const uint32_t* prompt,
                         const Weight* embedding, float* residual) {
  AwaitEarlierWork();
  const uint32_t* tokens = prompt + (chunk.first + WorkgroupId().y * kPanel);
  for (uint32_t lane = LocalId().x; lane < UsedLanes(chunk); lane += WorkgroupSize().x) {
    const size_t token = tokens[Min(lane, PanelTokens(chunk) - 1)];
    const Weight* row = embedding + token * shape.hidden_size;
    float* out = Panel(residual, shape.hidden_size) + lane;
    for (size_t i = 0; i < shape.hidden_size; i += kRun) {
      const Run weights = LoadFloats<kRun>(row + i);
      for (uint32_t n = 0; n < kRun; ++n) out[(i + n) * kPanel] = weights[n];
    }
  }
}
HALYARD_INSTANTIATE_TABLE(embed_chunk, ((bf16, BFloat16), (f16, Half)));

HALYARD_STRIDED_KERNEL(kLanes, normalize_chunk, Shape shape, Chunk chunk, const float* gain,
                       const float* residual, float* normal) {
  AwaitEarlierWork();
  const size_t width = shape.hidden_size;
  for (uint32_t lane = LocalId().x * kVector; lane < UsedLanes(chunk);
       lane += WorkgroupSize().x * kVector) {
    const float* in = Panel(residual, width) + lane;
    float* out = Panel(normal, width) + lane;
    Vector squares = {};
    for (size_t i = 0; i < width; i += kBatch) {
      for (size_t n = 0; n < kBatch; ++n) {
        const Vector x = LoadWide<kVector>(in + (i + n) * kPanel);
        squares = Fma(x, x, squares);
      }
    }
    Vector scale;
    for (uint32_t n = 0; n < kVector; ++n) {
      scale[n] = Rsqrt(squares[n] / static_cast<float>(width) + shape.norm_epsilon);
    }
    for (size_t i = 0; i < width; i += kBatch) {
      Vector batch[kBatch];
      for (size_t n = 0; n < kBatch; ++n) {
        batch[n] = Times(LoadWide<kVector>(in + (i + n) * kPanel), Repeat(gain[i + n]));
      }
      for (size_t n = 0; n < kBatch; ++n) StoreWide(out + (i + n) * kPanel, Times(batch[n], scale));
    }
  }
}

// Workgroup x has `kWidthMultiple` rows.
HALYARD_STRIDED_KERNEL(kLanes, gate_chunk, Shape shape, Chunk chunk, const float* gate_up,
                       float* hidden) {
  AwaitEarlierWork();
  const size_t width = shape.intermediate_size;
  const size_t first = size_t{WorkgroupId().x} * kWidthMultiple * kPanel;
  const float* gates = Panel(gate_up, 2 * width) + first;
  const float* ups = gates + width * kPanel;
  float* out = Panel(hidden, width) + first;
  for (uint32_t lane = LocalId().x * kVector; lane < UsedLanes(chunk);
       lane += WorkgroupSize().x * kVector) {
    for (uint32_t i = lane; i < kWidthMultiple * kPanel; i += kPanel) {
      Vector x = LoadWide<kVector>(gates + i);
      for (uint32_t n = 0; n < kVector; ++n) x[n] /= 1 + Exp(-x[n]);
      StoreWide(out + i, Times(x, LoadWide<kVector>(ups + i)));
    }
  }
}

// Workgroup x has a head: of the queries, then of the keys, and then of the values.
HALYARD_STRIDED_KERNEL(kLanes, rotate_chunk, Shape shape, Chunk chunk, const float* rotations,
                       float* projected, float* keys, float* values) {
  AwaitEarlierWork();
  const size_t width = shape.head_size;
  const size_t half = width / 2;
  const uint32_t head = WorkgroupId().x;
  const bool is_value = head >= shape.heads + shape.kv_heads;
  for (uint32_t lane = LocalId().x; lane < PanelTokens(chunk); lane += WorkgroupSize().x) {
    const size_t position = chunk.first + WorkgroupId().y * kPanel + lane;
    float* in = Panel(projected, ProjectedWidth(shape)) + head * width * kPanel + lane;
    // Queries stay in place, and values are not rotated.
    float* out = in;
    size_t stride = kPanel;
    if (head >= shape.heads) {
      const size_t kv_head = head - shape.heads - (is_value ? shape.kv_heads : 0);
      out = (is_value ? values : keys) + (kv_head * shape.capacity + position) * width;
      stride = 1;
    }
    const float* turn = rotations + position * width;
    for (size_t i = 0; i < half; ++i, turn += 2) {
      const float cos = is_value ? 1 : turn[0];
      const float sin = is_value ? 0 : turn[1];
      const float x = in[i * kPanel];
      const float y = in[(half + i) * kPanel];
      out[i * stride] = x * cos - y * sin;
      out[(half + i) * stride] = y * cos + x * sin;
    }
  }
}
