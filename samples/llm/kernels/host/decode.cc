// The decoding kernels for the CPU. Highway compiles this file once for each instruction set, and
// the entry points at its end call the best that the processor has.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"
#include "kernels/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/decode.cc"
#include "hwy/foreach_target.h"
// These must follow foreach_target.h.
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"
#include "kernels/host/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace halyard::llm::HWY_NAMESPACE {

constexpr size_t kPrefetchWeights = 8 * kLineWeights;

HWY_INLINE float Sum(Vector v) { return hn::GetLane(hn::SumOfLanes(kFloats, v)); }

template <typename Weight, bool Normalize>
HWY_INLINE RowSums MultiplyAs(const uint16_t* matrix, const RowIndices& rows, size_t columns,
                              const float* input, const float* gain, float epsilon) {
  // Scalable vectors cannot be put in an array.
  static_assert(kRows == 4);
  Vector sum0 = hn::Zero(kFloats), sum1 = sum0, sum2 = sum0, sum3 = sum0, squares = sum0;
  const uint16_t* row0 = matrix + rows.at[0] * columns;
  const uint16_t* row1 = matrix + rows.at[1] * columns;
  const uint16_t* row2 = matrix + rows.at[2] * columns;
  const uint16_t* row3 = matrix + rows.at[3] * columns;
  for (size_t i = 0; i < columns; i += hn::Lanes(kFloats)) {
    if (i % kLineWeights == 0) {
      // Past the end of a row comes that of the next workgroup, which this worker is likely to run.
      for (const uint16_t* row : {row0, row1, row2, row3})
        __builtin_prefetch(row + i + kPrefetchWeights);
    }
    Vector x = hn::LoadU(kFloats, input + i);
    if constexpr (Normalize) {
      squares = hn::MulAdd(x, x, squares);
      x = hn::Mul(x, hn::LoadU(kFloats, gain + i));
    }
    sum0 = hn::MulAdd(LoadWeights<Weight>(row0 + i), x, sum0);
    sum1 = hn::MulAdd(LoadWeights<Weight>(row1 + i), x, sum1);
    sum2 = hn::MulAdd(LoadWeights<Weight>(row2 + i), x, sum2);
    sum3 = hn::MulAdd(LoadWeights<Weight>(row3 + i), x, sum3);
  }
  const float scale =
      Normalize ? 1 / std::sqrt(Sum(squares) / static_cast<float>(columns) + epsilon) : 1;
  return {{Sum(sum0) * scale, Sum(sum1) * scale, Sum(sum2) * scale, Sum(sum3) * scale}};
}

// The products of some rows with `input`, or with its RMS norm under `gain`. Every workgroup works
// out the norm again, which hides behind the wait for memory and saves a dispatch.
template <bool Normalize>
HWY_INLINE RowSums Multiply(const Shape& shape, const uint16_t* matrix, const RowIndices& rows,
                            size_t columns, const float* input, const float* gain = nullptr) {
  const float epsilon = shape.norm_epsilon;
  return shape.format == kBfloat16
             ? MultiplyAs<hwy::bfloat16_t, Normalize>(matrix, rows, columns, input, gain, epsilon)
             : MultiplyAs<hwy::float16_t, Normalize>(matrix, rows, columns, input, gain, epsilon);
}

// The sum of `count` rows of `width` floats, each times its weight.
HWY_INLINE void WeightedSum(const float* rows, const float* weights, size_t count, size_t width,
                            float* result) {
  for (size_t i = 0; i < width; i += hn::Lanes(kFloats)) {
    // Two sums, so that each addition need not wait for the one before.
    Vector even = hn::Zero(kFloats), odd = even;
    size_t n = 0;
    for (const float* row = rows + i; n < count; n += 2, row += 2 * width) {
      even = hn::MulAdd(hn::Set(kFloats, weights[n]), hn::LoadU(kFloats, row), even);
      if (n + 1 == count) break;
      odd = hn::MulAdd(hn::Set(kFloats, weights[n + 1]), hn::LoadU(kFloats, row + width), odd);
    }
    hn::StoreU(hn::Add(even, odd), kFloats, result + i);
  }
}

void Embed(const Shape& shape, const Cursor* cursor, const uint16_t* embedding, float* residual) {
  // The host queues a step ahead, so this may run on `kNoToken`.
  const size_t token = std::min(cursor->token, shape.vocabulary_size - 1);
  const uint16_t* row = embedding + token * shape.hidden_size;
  for (size_t i = 0; i < shape.hidden_size; i += hn::Lanes(kFloats)) {
    const Vector x = shape.format == kBfloat16 ? LoadWeights<hwy::bfloat16_t>(row + i)
                                               : LoadWeights<hwy::float16_t>(row + i);
    hn::StoreU(x, kFloats, residual + i);
  }
}

void ProjectQkv(const Workgroup& group, const Shape& shape, const Cursor* cursor,
                const uint16_t* matrix, const float* gain, const float* rotations,
                const float* residual, float* queries, float* keys, float* values) {
  const RowIndices rows = TwinRows(group.id.x, group.count.x, shape);
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  StoreRotated(shape, cursor->position, rotations, rows, sums, queries, keys, values);
}

void Attend(const Workgroup& group, const Shape& shape, const Cursor* cursor, const float* queries,
            const float* keys, const float* values, TileSoftmax* softmaxes, float* tile_outputs) {
  const uint32_t first = group.id.x * kTile;
  if (first > cursor->position) return;
  const size_t count = std::min(kTile, cursor->position + 1 - first);
  const size_t width = shape.head_size;
  const size_t head = group.id.y;
  const size_t start = (head / (shape.heads / shape.kv_heads) * shape.capacity + first) * width;

  std::array<float, kTile> scores = {};
  float max_score = kLowest;
  const float scale = 1 / std::sqrt(static_cast<float>(width));
  for (size_t t = 0; t < count; ++t) {
    Vector dot = hn::Zero(kFloats);
    for (size_t i = 0; i < width; i += hn::Lanes(kFloats)) {
      // The weights have pushed the cache out since the last token, and the values are read by
      // columns, which a prefetcher does not follow.
      __builtin_prefetch(values + start + t * width + i);
      dot = hn::MulAdd(hn::LoadU(kFloats, queries + head * width + i),
                       hn::LoadU(kFloats, keys + start + t * width + i), dot);
    }
    scores[t] = Sum(dot) * scale;
    max_score = std::max(max_score, scores[t]);
  }

  Vector sum = hn::Zero(kFloats);
  for (size_t t = 0; t < count; t += hn::Lanes(kFloats)) {
    const Vector shifted = hn::Sub(hn::LoadU(kFloats, &scores[t]), hn::Set(kFloats, max_score));
    const Vector weights =
        hn::IfThenElseZero(hn::FirstN(kFloats, count - t), hn::Exp(kFloats, shifted));
    hn::StoreU(weights, kFloats, &scores[t]);
    sum = hn::Add(sum, weights);
  }

  const size_t tile = head * group.count.x + group.id.x;
  softmaxes[tile] = {max_score, Sum(sum)};
  WeightedSum(values + start, scores.data(), count, width, tile_outputs + tile * width);
}

void MergeTiles(const Workgroup& group, const Shape& shape, const Cursor* cursor,
                const TileSoftmax* softmaxes, const float* tile_outputs, float* attention) {
  const size_t width = shape.head_size;
  const size_t first = group.id.x * size_t{(shape.capacity + kTile - 1) / kTile};
  const size_t end = first + cursor->position / kTile + 1;
  float max_score = kLowest;
  for (size_t t = first; t < end; ++t) max_score = std::max(max_score, softmaxes[t].max_score);

  float* out = attention + group.id.x * width;
  std::fill_n(out, width, 0.0f);
  float total = 0;
  for (size_t t = first; t < end; ++t) {
    const float weight = std::exp(softmaxes[t].max_score - max_score);
    total += weight * softmaxes[t].weight_sum;
    for (size_t i = 0; i < width; ++i) out[i] += weight * tile_outputs[t * width + i];
  }
  for (size_t i = 0; i < width; ++i) out[i] /= total;
}

void ProjectAdd(const Workgroup& group, const Shape& shape, const uint16_t* matrix,
                uint32_t columns, const float* input, float* residual) {
  const RowIndices rows = DealtRows(group.id.x, group.count.x, shape.hidden_size);
  AddTo(rows, Multiply<false>(shape, matrix, rows, columns, input), residual);
}

void ProjectGated(const Workgroup& group, const Shape& shape, const uint16_t* matrix,
                  const float* gain, const float* residual, float* hidden) {
  const RowIndices rows = DealtRows(group.id.x, group.count.x, 2 * shape.intermediate_size);
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  StoreGated(rows, sums, hidden);
}

void ProjectLogits(const Workgroup& group, const Shape& shape, const uint16_t* matrix,
                   const float* gain, const float* residual, float* logits) {
  const RowIndices rows = DealtRows(group.id.x, group.count.x, shape.vocabulary_size);
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  StoreLogits(group.id.x, group.count.x, sums, logits);
}

void Advance(const Shape& shape, Cursor* cursor, const float* logits, uint32_t* tokens) {
  float best_logit = kLowest;
  uint32_t best = kNoToken;
  for (uint32_t token = 0; token < shape.vocabulary_size; ++token) {
    if (HWY_UNLIKELY(logits[token] > best_logit)) {
      best_logit = logits[token];
      best = token;
    }
  }
  *cursor = {cursor->position + 1, best};
  tokens[cursor->position] = best;
}

}  // namespace halyard::llm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halyard::llm {

HWY_EXPORT(Embed);
HWY_EXPORT(ProjectQkv);
HWY_EXPORT(Attend);
HWY_EXPORT(MergeTiles);
HWY_EXPORT(ProjectAdd);
HWY_EXPORT(ProjectGated);
HWY_EXPORT(ProjectLogits);
HWY_EXPORT(Advance);

}  // namespace halyard::llm

// Kernels are declared at global scope, and Highway's macros take no qualified names.
using namespace halyard::llm;

HALYARD_WORKGROUP_KERNEL(embed, Shape shape, const Cursor* cursor, const uint16_t* embedding,
                         float* residual) {
  HWY_DYNAMIC_DISPATCH(Embed)(shape, cursor, embedding, residual);
}

HALYARD_WORKGROUP_KERNEL(project_qkv, Shape shape, const Cursor* cursor, const uint16_t* matrix,
                         const float* gain, const float* rotations, const float* residual,
                         float* queries, float* keys, float* values) {
  const auto run = HWY_DYNAMIC_DISPATCH(ProjectQkv);
  run(workgroup, shape, cursor, matrix, gain, rotations, residual, queries, keys, values);
}

HALYARD_WORKGROUP_KERNEL(attend, Shape shape, const Cursor* cursor, const float* queries,
                         const float* keys, const float* values, TileSoftmax* softmaxes,
                         float* tile_outputs) {
  const auto run = HWY_DYNAMIC_DISPATCH(Attend);
  run(workgroup, shape, cursor, queries, keys, values, softmaxes, tile_outputs);
}

HALYARD_WORKGROUP_KERNEL(merge_tiles, Shape shape, const Cursor* cursor,
                         const TileSoftmax* softmaxes, const float* tile_outputs,
                         float* attention) {
  HWY_DYNAMIC_DISPATCH(MergeTiles)(workgroup, shape, cursor, softmaxes, tile_outputs, attention);
}

HALYARD_WORKGROUP_KERNEL(project_add, Shape shape, const uint16_t* matrix, uint32_t columns,
                         const float* input, float* residual) {
  HWY_DYNAMIC_DISPATCH(ProjectAdd)(workgroup, shape, matrix, columns, input, residual);
}

HALYARD_WORKGROUP_KERNEL(project_gated, Shape shape, const uint16_t* matrix, const float* gain,
                         const float* residual, float* hidden) {
  HWY_DYNAMIC_DISPATCH(ProjectGated)(workgroup, shape, matrix, gain, residual, hidden);
}

HALYARD_WORKGROUP_KERNEL(project_logits, Shape shape, const uint16_t* matrix, const float* gain,
                         const float* residual, float* logits) {
  HWY_DYNAMIC_DISPATCH(ProjectLogits)(workgroup, shape, matrix, gain, residual, logits);
}

HALYARD_WORKGROUP_KERNEL(advance, Shape shape, Cursor* cursor, const float* logits,
                         uint32_t* tokens) {
  HWY_DYNAMIC_DISPATCH(Advance)(shape, cursor, logits, tokens);
}
#endif  // HWY_ONCE
