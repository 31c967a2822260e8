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
  AwaitEarlierWork();
  MultiplyTile<CopyForm::kBest>(product, chunk.count, matrix, input, output);
}
HALYARD_INSTANTIATE_TABLE(multiply_chunk, ((bf16, BFloat16), (f16, Half)));

namespace {

// In `attend_chunk` an invocation has a quad of tokens, and one of `kParts` parts of their work.
constexpr uint32_t kSliceQuads = kSlice / 4;
constexpr uint32_t kPanelQuads = kPanel / 4;
constexpr uint32_t kParts = kLanes / kSliceQuads;
constexpr uint32_t kBand = 4 * kParts;
// The quads of each key, and the values, whose loads are in flight together.
constexpr uint32_t kKeyRun = 2;
constexpr uint32_t kValueRun = 8;

Quad Greater(Quad a, Quad b) {
  return Quad{Max(a[0], b[0]), Max(a[1], b[1]), Max(a[2], b[2]), Max(a[3], b[3])};
}

Quad Exps(Quad x) { return Quad{Exp(x[0]), Exp(x[1]), Exp(x[2]), Exp(x[3])}; }

}  // namespace

// A workgroup goes through the cache a band of positions at a time, and keeps the softmax as it
// goes, so that only one band's weights are stored. An invocation first scores four of the band's
// positions, and then sums four elements of all its values.
HALYARD_FIXED_KERNEL(kLanes, attend_chunk, Shape shape, Chunk chunk, const Quad* projected,
                     const Quad* keys, const Quad* values, Quad* attention) {
  AwaitEarlierWork();
  HALYARD_SHARED Quad maxima[kParts][kSliceQuads];
  HALYARD_SHARED Quad weights[kBand][kSliceQuads];
  const uint32_t head = WorkgroupId().x / kSlices;
  const uint32_t slice = WorkgroupId().x % kSlices * kSlice;
  if (slice >= PanelTokens(chunk)) return;
  const uint32_t own = LocalId().x % kSliceQuads;
  const uint32_t part = LocalId().x / kSliceQuads;
  const uint32_t before = chunk.first + WorkgroupId().y * kPanel;
  const uint32_t position = before + slice + 4 * own;
  // The cache may hold NaN past this position.
  const uint32_t last = before + Min(slice + kSlice, PanelTokens(chunk)) - 1;
  const uint32_t width = shape.head_size;
  const uint32_t quads = width / 4;
  const size_t start = size_t{head / (shape.heads / shape.kv_heads)} * shape.capacity * quads;
  const size_t offset = head * width * kPanelQuads + slice / 4 + own;
  const Quad* query = Panel(projected, ProjectedWidth(shape) / 4) + offset;
  Quad* out = Panel(attention, shape.heads * quads) + offset;
  const auto row = [&](const Quad* cache, uint32_t at) {
    return cache + start + Min(at, last) * quads;
  };

  const float scale = Rsqrt(static_cast<float>(width));
  Quad max_score = Quad{} + kLowest;
  Quad weight_sum = {};
  for (uint32_t first = 0; first <= last; first += kBand) {
    Quad scores[4] = {};
    for (uint32_t run = 0; run < quads; run += kKeyRun) {
      HALYARD_UNROLL for (uint32_t i = run; i != run + kKeyRun; ++i) {
        HALYARD_UNROLL for (uint32_t n = 0; n < 4; ++n) {
          const Quad key = row(keys, first + 4 * part + n)[i];
          for (uint32_t j = 0; j < 4; ++j) scores[n] += query[(4 * i + j) * kPanelQuads] * key[j];
        }
      }
    }
    Quad greatest = max_score;
    HALYARD_UNROLL for (uint32_t n = 0; n < 4; ++n) {
      for (uint32_t j = 0; j < 4; ++j) {
        scores[n][j] = first + 4 * part + n <= position + j ? scores[n][j] * scale : kLowest;
      }
      greatest = Greater(greatest, scores[n]);
    }
    maxima[part][own] = greatest;
    Barrier();

    for (const auto& other : maxima) greatest = Greater(greatest, other[own]);
    const Quad correction = Exps(max_score - greatest);
    max_score = greatest;
    HALYARD_UNROLL for (uint32_t n = 0; n < 4; ++n) {
      weights[4 * part + n][own] = Exps(scores[n] - max_score);
    }
    Barrier();

    const Quad earlier_sum = weight_sum * correction;
    for (uint32_t i = part; i < quads; i += kParts) {
      Quad* elements = out + 4 * i * kPanelQuads;
      Quad sums[4] = {};
      for (uint32_t j = 0; j < 4 && first != 0; ++j)
        sums[j] = elements[j * kPanelQuads] * correction;
      weight_sum = earlier_sum;
      for (uint32_t run = 0; run < kBand && first + run <= last; run += kValueRun) {
        HALYARD_UNROLL for (uint32_t n = 0; n < kValueRun; ++n) {
          const Quad weight = weights[run + n][own];
          const Quad value = row(values, first + run + n)[i];
          weight_sum += weight;
          for (uint32_t j = 0; j < 4; ++j) sums[j] += weight * value[j];
        }
      }
      const Quad finish = first + kBand > last ? 1 / weight_sum : Quad{} + 1;
      for (uint32_t j = 0; j < 4; ++j) elements[j * kPanelQuads] = sums[j] * finish;
    }
  }
}
