// The prefill kernels in portable C++, shaped for GPUs. Outside the matrix product, each invocation
// has a token, so neighbours load neighbouring floats and need no barrier.

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"
#include "kernels/portable/matmul.h"
#include "kernels/portable/numbers.h"
#include "kernels/portable/panels.h"

// Kernels are declared at global scope.
using namespace halyard::kernel;
using namespace halyard::llm;

HALYARD_BOUNDED_KERNEL(kWideLanes, multiply_chunk, Shape shape, Chunk chunk, Product product,
                       const uint16_t* matrix, const float* input, Floats* output) {
  MultiplyTile<CopyForm::kBest>(product, shape.format, chunk.count, matrix, input, output);
}

HALYARD_KERNEL(normalize_chunk, Shape shape, Chunk chunk, const float* gain, const float* residual,
               float* normal) {
  if (OwnToken() >= chunk.count) return;
  const size_t width = shape.hidden_size;
  const float* in = OwnLane(residual, width);
  float* out = OwnLane(normal, width);
  float squares = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < width; ++i) squares += in[i * kPanel] * in[i * kPanel];
  const float scale = 1 / Sqrt(squares / static_cast<float>(width) + shape.norm_epsilon);
  // No store comes between a batch's loads, so they are in flight together.
  for (size_t i = 0; i < width; i += kWidthMultiple) {
    float batch[kWidthMultiple];
    for (size_t n = 0; n < kWidthMultiple; ++n) batch[n] = in[(i + n) * kPanel] * gain[i + n];
    for (size_t n = 0; n < kWidthMultiple; ++n) out[(i + n) * kPanel] = batch[n] * scale;
  }
}

HALYARD_KERNEL(gate_chunk, Shape shape, Chunk chunk, const float* gate_up, float* hidden) {
  if (OwnToken() >= chunk.count) return;
  const size_t width = shape.intermediate_size;
  const size_t first_row = size_t{WorkgroupId().x} * kWidthMultiple;
  const float* in = OwnLane(gate_up, 2 * width);
  float* out = OwnLane(hidden, width);
  for (size_t row = first_row; row < first_row + kWidthMultiple; ++row) {
    const float gate = in[row * kPanel];
    out[row * kPanel] = gate / (1 + Exp(-gate)) * in[(width + row) * kPanel];
  }
}

// It goes through the cache a band of positions at a time, and keeps the softmax as it goes, so
// that no scores are stored. All invocations load the same keys and values.
HALYARD_BOUNDED_KERNEL(kLanes, attend_chunk, Shape shape, Chunk chunk, const float* projected,
                       const Floats* keys, const Floats* values, float* attention) {
  if (OwnToken() >= chunk.count) return;
  const uint32_t position = chunk.first + OwnToken();
  const size_t width = shape.head_size;
  const size_t quads = width / 4;
  const size_t head = WorkgroupId().x;
  const size_t start = head / (shape.heads / shape.kv_heads) * shape.capacity;
  const float* query = OwnLane(projected, ProjectedWidth(shape)) + head * width * kPanel;
  float* out = OwnLane(attention, shape.heads * width) + head * width * kPanel;
  const auto load_quad = [](const float* lane, size_t quad) {
    const float* x = lane + 4 * quad * kPanel;
    return Floats{x[0], x[kPanel], x[size_t{2} * kPanel], x[size_t{3} * kPanel]};
  };

  constexpr uint32_t kBand = 16;
  const uint32_t last = chunk.first + chunk.count - 1;  // The cache may hold anything after it.
  const float scale = 1 / Sqrt(static_cast<float>(width));
  float max_score = kLowest;
  float weight_sum = 0;
  for (uint32_t first = 0; first <= position; first += kBand) {
    const auto row = [&](uint32_t n) { return (start + Min(first + n, last)) * quads; };
    float weights[kBand] = {};
    for (size_t i = 0; i < quads; ++i) {
      const Floats quad = load_quad(query, i) * scale;
      for (uint32_t n = 0; n < kBand; ++n) weights[n] += Sum(quad * keys[row(n) + i]);
    }

    const float old_max = max_score;
    for (uint32_t n = 0; n < kBand; ++n) {
      if (first + n <= position) max_score = Max(max_score, weights[n]);
    }
    const float correction = Exp(old_max - max_score);
    weight_sum *= correction;
    for (uint32_t n = 0; n < kBand; ++n) {
      weights[n] = first + n <= position ? Exp(weights[n] - max_score) : 0;
      weight_sum += weights[n];
    }

    const float finish = first + kBand > position ? 1 / weight_sum : 1;
    for (size_t i = 0; i < quads; ++i) {
      Floats sum = first == 0 ? Floats{} : load_quad(out, i) * correction;
      for (uint32_t n = 0; n < kBand; ++n) sum += weights[n] * values[row(n) + i];
      for (size_t j = 0; j < 4; ++j) out[(4 * i + j) * kPanel] = sum[j] * finish;
    }
  }
}
