// The decoding kernels. Each is strided: a GPU deals the turns of a loop to a workgroup's
// invocations, and on the CPU one invocation takes them all, a vector at a time.

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"
#include "kernels/portable/rows.h"
#include "kernels/portable/vectors.h"

// Kernels are declared at global scope.
using namespace halyard::kernel;
using namespace halyard::llm;

namespace {

// Some rows' products with the input, and the input's squares.
struct Totals {
  RowSums rows;
  float squares;
};

// Returns this invocation's share. Neighbouring invocations load neighbouring runs, and each load
// of the input serves all rows.
template <bool Normalize>
[[gnu::always_inline]] inline Totals Accumulate(const auto* matrix, const RowIndices& rows,
                                                uint32_t columns, const float* input,
                                                const float* gain) {
  constexpr size_t kLineWeights = 64 / sizeof(*matrix);
  Vector sums[kRows] = {};
  Vector squares = {};
  for (size_t i = LocalId().x * kRun; i < columns; i += WorkgroupSize().x * kRun) {
    const auto run = [&](uint32_t n) { return matrix + size_t{rows.at[n]} * columns + i; };
    if (kIsCpu && i % kLineWeights == 0) {
      // Past the end of a row comes that of the next workgroup, which this worker is likely to run.
      for (uint32_t n = 0; n < kRows; ++n) __builtin_prefetch(run(n) + 8 * kLineWeights);
    }
    // All loads come before the first use, so that they are in flight together.
    Run weights[kRows];
    for (uint32_t n = 0; n < kRows; ++n) weights[n] = LoadFloats<kRun>(run(n));
    Run x = LoadWide<kRun>(input + i);
    if (Normalize) {
      AddDot(x, x, squares);
      x = Times(x, LoadWide<kRun>(gain + i));
    }
    for (uint32_t n = 0; n < kRows; ++n) AddDot(weights[n], x, sums[n]);
  }
  Totals totals = {.rows = {}, .squares = Sum(squares)};
  for (uint32_t n = 0; n < kRows; ++n) totals.rows.at[n] = Sum(sums[n]);
  return totals;
}

// Adds up the workgroup's shares for invocation 0. One barrier serves all the sums, where
// `WorkgroupSum` would have its own for each.
template <bool Normalize>
[[gnu::always_inline]] inline Totals Combine(Totals own) {
  for (float& sum : own.rows.at) sum = SubgroupSum(sum);
  if (Normalize) own.squares = SubgroupSum(own.squares);
  const uint32_t subgroups = SubgroupCount();
  if (subgroups == 1) return own;

  HALYARD_SHARED Totals shared[kLanes];
  Totals* of_subgroups = shared;
  if (LaneId() == 0) of_subgroups[SubgroupId()] = own;
  Barrier();
  Totals all = {};
  for (uint32_t i = 0; i < (LocalId().x == 0 ? subgroups : 0); ++i) {
    for (uint32_t n = 0; n < kRows; ++n) all.rows.at[n] += of_subgroups[i].rows.at[n];
    if (Normalize) all.squares += of_subgroups[i].squares;
  }
  return all;
}

// The products of some rows with `input`, or with its RMS norm under `gain`. Only invocation 0 gets
// them. Every workgroup works out the norm again, which hides behind the wait for memory and saves
// a dispatch.
template <bool Normalize>
[[gnu::always_inline]] inline RowSums Multiply(const Shape& shape, const auto* matrix,
                                               const RowIndices& rows, uint32_t columns,
                                               const float* input, const float* gain = nullptr) {
  Totals totals = Combine<Normalize>(Accumulate<Normalize>(matrix, rows, columns, input, gain));
  if (Normalize) {
    const float scale = Rsqrt(totals.squares / static_cast<float>(columns) + shape.norm_epsilon);
    for (float& sum : totals.rows.at) sum *= scale;
  }
  return totals.rows;
}

// Starts to fetch the rows, which no step writes, while the kernel before this one ends.
[[gnu::always_inline]] inline void PrefetchAndAwait(const auto* matrix, const RowIndices& rows,
                                                    uint32_t columns) {
  constexpr uint32_t kLineWeights = 128 / sizeof(*matrix);
  for (uint32_t i = LocalId().x * kLineWeights; !kIsCpu && i < columns;
       i += WorkgroupSize().x * kLineWeights) {
    for (const size_t row : rows.at) Prefetch(matrix + row * columns + i);
  }
  AwaitEarlierWork();
}

[[gnu::always_inline]] inline RowIndices OwnRows(uint32_t row_count) {
  return DealtRows(WorkgroupId().x, WorkgroupCount().x, row_count);
}

}  // namespace

template <typename Weight>
HALYARD_STRIDED_TEMPLATE(kLanes, embed, Shape shape, const Cursor* cursor, const Weight* embedding,
                         float* residual) {
  AwaitEarlierWork();
  // The host queues a step ahead, so this may run on `kNoToken`.
  const size_t token = Min(cursor->token, shape.vocabulary_size - 1);
  const Weight* row = embedding + token * shape.hidden_size;
  for (size_t i = LocalId().x * kRun; i < shape.hidden_size; i += WorkgroupSize().x * kRun) {
    StoreWide(residual + i, LoadFloats<kRun>(row + i));
  }
}
HALYARD_INSTANTIATE_TABLE(embed, ((bf16, BFloat16), (f16, Half)));

template <typename Weight>
HALYARD_STRIDED_TEMPLATE(kLanes, project_qkv, Shape shape, const Cursor* cursor,
                         const Weight* matrix, const float* gain, const float* rotations,
                         const float* residual, float* queries, float* keys, float* values) {
  const RowIndices rows = TwinRows(WorkgroupId().x, WorkgroupCount().x, shape);
  PrefetchAndAwait(matrix, rows, shape.hidden_size);
  const uint32_t at = cursor->position;  // Loaded early, to wait for it together with the weights.
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  if (LocalId().x == 0) StoreRotated(shape, at, rotations, rows, sums, queries, keys, values);
}
HALYARD_INSTANTIATE_TABLE(project_qkv, ((bf16, BFloat16), (f16, Half)));

HALYARD_STRIDED_KERNEL(kLanes, attend, Shape shape, const Cursor* cursor, const float* queries,
                       const float* keys, const float* values, TileSoftmax* softmaxes,
                       float* tile_outputs) {
  AwaitEarlierWork();
  const uint32_t first = WorkgroupId().x * kTile;
  if (first > cursor->position) return;
  const uint32_t count = Min(kTile, cursor->position + 1 - first);
  const uint32_t width = shape.head_size;
  const uint32_t head = WorkgroupId().y;
  const uint32_t start = (head / (shape.heads / shape.kv_heads) * shape.capacity + first) * width;
  const float* query = queries + head * width;
  keys += start;
  values += start;

  // First the invocations share out the positions. Each weight starts as a score.
  HALYARD_SHARED float weights[kTile];
  const float scale = Rsqrt(static_cast<float>(width));
  float max_score = kLowest;
  for (uint32_t t = LocalId().x; t < count; t += WorkgroupSize().x) {
    Vector dot = {};
    for (size_t i = 0; i < width; i += kRun) {
      // The matrices have pushed the cache out since the last token, and the values are read by
      // columns, which a prefetcher does not follow.
      if (kIsCpu) __builtin_prefetch(values + t * width + i);
      AddDot(LoadWide<kRun>(query + i), LoadWide<kRun>(keys + t * width + i), dot);
    }
    const float score = Sum(dot) * scale;
    weights[t] = score;
    max_score = Max(max_score, score);
  }
  max_score = WorkgroupMax(max_score);
  float weight_sum = 0;
  for (uint32_t t = LocalId().x; t < count; t += WorkgroupSize().x) {
    const float weight = Exp(weights[t] - max_score);
    weights[t] = weight;
    weight_sum += weight;
  }
  weight_sum = WorkgroupSum(weight_sum);
  const uint32_t tile = head * WorkgroupCount().x + WorkgroupId().x;
  if (LocalId().x == 0) softmaxes[tile] = {max_score, weight_sum};

  // Then they share out the elements of the output. The positions of a batch have a sum each, so
  // that neither their loads nor their additions wait for one another.
  constexpr uint32_t kBatch = 4;
  for (uint32_t i = LocalId().x * kVector; i < width; i += WorkgroupSize().x * kVector) {
    const auto add = [&](uint32_t t, Vector& sum) __attribute__((always_inline)) {
      sum = Fma(Repeat(weights[t]), LoadWide<kVector>(values + (t * width + i)), sum);
    };
    Vector sums[kBatch] = {};
    uint32_t t = 0;
    for (; t + kBatch <= count; t += kBatch) {
      for (uint32_t n = 0; n < kBatch; ++n) add(t + n, sums[n]);
    }
    for (; t < count; ++t) add(t, sums[0]);
    for (uint32_t n = 1; n < kBatch; ++n) sums[0] = Fma(Repeat(1), sums[n], sums[0]);
    StoreWide(tile_outputs + (tile * width + i), sums[0]);
  }
}

HALYARD_STRIDED_KERNEL(kLanes, merge_tiles, Shape shape, const Cursor* cursor,
                       const TileSoftmax* softmaxes, const float* tile_outputs, float* attention) {
  AwaitEarlierWork();
  const uint32_t width = shape.head_size;
  const uint32_t head = WorkgroupId().x;
  const uint32_t first = head * ((shape.capacity + kTile - 1) / kTile);
  const uint32_t end = first + cursor->position / kTile + 1;
  float max_score = kLowest;
  for (uint32_t t = first; t < end; ++t) max_score = Max(max_score, softmaxes[t].max_score);

  for (uint32_t i = LocalId().x * kVector; i < width; i += WorkgroupSize().x * kVector) {
    Vector sum = {};
    float total = 0;
    for (uint32_t t = first; t < end; ++t) {
      const float weight = Exp(softmaxes[t].max_score - max_score);
      sum = Fma(Repeat(weight), LoadWide<kVector>(tile_outputs + (t * width + i)), sum);
      total += weight * softmaxes[t].weight_sum;
    }
    StoreWide(attention + (head * width + i), Times(sum, Repeat(1 / total)));
  }
}

template <typename Weight>
HALYARD_STRIDED_TEMPLATE(kLanes, project_add, Shape shape, const Weight* matrix, uint32_t columns,
                         const float* input, float* residual) {
  const RowIndices rows = OwnRows(shape.hidden_size);
  PrefetchAndAwait(matrix, rows, columns);
  const RowSums sums = Multiply<false>(shape, matrix, rows, columns, input);
  if (LocalId().x == 0) AddTo(rows, sums, residual);
}
HALYARD_INSTANTIATE_TABLE(project_add, ((bf16, BFloat16), (f16, Half)));

template <typename Weight>
HALYARD_STRIDED_TEMPLATE(kLanes, project_gated, Shape shape, const Weight* matrix,
                         const float* gain, const float* residual, float* hidden) {
  const RowIndices rows = OwnRows(2 * shape.intermediate_size);
  PrefetchAndAwait(matrix, rows, shape.hidden_size);
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  if (LocalId().x == 0) StoreGated(rows, sums, hidden);
}
HALYARD_INSTANTIATE_TABLE(project_gated, ((bf16, BFloat16), (f16, Half)));

template <typename Weight>
HALYARD_STRIDED_TEMPLATE(kLanes, project_logits, Shape shape, const Weight* matrix,
                         const float* gain, const float* residual, float* logits) {
  const RowIndices rows = OwnRows(shape.vocabulary_size);
  PrefetchAndAwait(matrix, rows, shape.hidden_size);
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  if (LocalId().x == 0) StoreLogits(WorkgroupId().x, WorkgroupCount().x, sums, logits);
}
HALYARD_INSTANTIATE_TABLE(project_logits, ((bf16, BFloat16), (f16, Half)));

// The lowest token wins a tie, and a NaN never wins.
HALYARD_STRIDED_KERNEL(kWideLanes, advance, Shape shape, Cursor* cursor, const float* logits,
                       uint32_t* tokens) {
  AwaitEarlierWork();
  float best_logit = kLowest;
  uint32_t best = kNoToken;
  for (uint32_t i = LocalId().x * kRows; i < shape.vocabulary_size;
       i += WorkgroupSize().x * kRows) {
    const auto some = LoadWide<kRows>(logits + i);
    for (uint32_t n = 0; n < kRows; ++n) {
      if (some[n] > best_logit) [[unlikely]] {
        best_logit = some[n];
        best = i + n;
      }
    }
  }
  best = WorkgroupMin(best_logit == WorkgroupMax(best_logit) ? best : kNoToken);
  if (LocalId().x != 0) return;
  *cursor = {cursor->position + 1, best};
  tokens[cursor->position] = best;
}
