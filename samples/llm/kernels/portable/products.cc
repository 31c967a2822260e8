// The two prefill kernels that are bound by arithmetic, shaped for GPUs. The CPU runs those of
// host/products.cc instead.

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"
#include "kernels/portable/matmul.h"
#include "kernels/portable/panels.h"
#include "kernels/portable/vectors.h"

// Kernels are declared at global scope.
using namespace halyard::kernel;
using namespace halyard::llm;

template <typename Weight>
HALYARD_FIXED_TEMPLATE(kWideLanes, multiply_chunk, Shape /*shape*/, Chunk chunk, Product product,
                       const Weight* matrix, const float* input, float* output) {
  MultiplyTile<CopyForm::kBest>(product, chunk.count, matrix, input, output);
}
HALYARD_INSTANTIATE_TABLE(multiply_chunk, ((bf16, BFloat16), (f16, Half)));

// Each invocation has a token. It goes through the cache a band of positions at a time, and keeps
// the softmax as it goes, so that no scores are stored. All invocations load the same keys and
// values.
HALYARD_FIXED_KERNEL(kLanes, attend_chunk, Shape shape, Chunk chunk, const float* projected,
                     const Quad* keys, const Quad* values, float* attention) {
  const uint32_t own = LocalId().x;
  if (own >= PanelTokens(chunk)) return;
  const uint32_t position = chunk.first + WorkgroupId().y * kPanel + own;
  const size_t width = shape.head_size;
  const uint32_t quads = shape.head_size / 4;
  const uint32_t head = WorkgroupId().x;
  const uint32_t start = head / (shape.heads / shape.kv_heads) * shape.capacity;
  const float* query = Panel(projected, ProjectedWidth(shape)) + head * width * kPanel + own;
  float* out = Panel(attention, shape.heads * width) + head * width * kPanel + own;
  const auto load_quad = [](const float* lane, size_t quad) {
    const float* x = lane + 4 * quad * kPanel;
    return Quad{x[0], x[kPanel], x[size_t{2} * kPanel], x[size_t{3} * kPanel]};
  };

  constexpr uint32_t kBand = 16;
  const uint32_t last = chunk.first + chunk.count - 1;
  const float scale = Rsqrt(static_cast<float>(width));
  float max_score = kLowest;
  float weight_sum = 0;
  for (uint32_t first = 0; first <= position; first += kBand) {
    // The cache has whole bands. The scores past `last` are not used, but a value there may be NaN.
    const Quad* band_keys = keys + (start + first) * quads;
    const Quad* band_values = values + (start + first) * quads;
    float weights[kBand] = {};
    for (uint32_t i = 0; i < quads; ++i) {
      const Quad quad = load_quad(query, i) * scale;
      HALYARD_UNROLL for (uint32_t n = 0; n < kBand; ++n) {
        const Quad key = band_keys[n * quads + i];
        for (uint32_t j = 0; j < 4; ++j) weights[n] += quad[j] * key[j];
      }
    }

    const float old_max = max_score;
    HALYARD_UNROLL for (uint32_t n = 0; n < kBand; ++n) {
      if (first + n <= position) max_score = Max(max_score, weights[n]);
    }
    const float correction = Exp(old_max - max_score);
    weight_sum *= correction;
    HALYARD_UNROLL for (uint32_t n = 0; n < kBand; ++n) {
      weights[n] = first + n <= position ? Exp(weights[n] - max_score) : 0;
      weight_sum += weights[n];
    }

    const float finish = first + kBand > position ? 1 / weight_sum : 1;
    for (uint32_t i = 0; i < quads; ++i) {
      Quad sum = first == 0 ? Quad{} : load_quad(out, i) * correction;
      HALYARD_UNROLL for (uint32_t n = 0; n < kBand; ++n) sum +=
          weights[n] * band_values[Min(n, last - first) * quads + i];
      for (size_t j = 0; j < 4; ++j) out[(4 * i + j) * kPanel] = sum[j] * finish;
    }
  }
}
