// The decoding kernels in portable C++, shaped for GPUs.

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"
#include "kernels/portable/numbers.h"
#include "kernels/rows.h"

// Kernels are declared at global scope.
using namespace halyard::kernel;
using namespace halyard::llm;

namespace {

// Adds this invocation's share of each row to `sums`, and gives its share of the input's squares.
// Neighbouring invocations load neighbouring 16 bytes, and each load of the input serves all rows.
template <uint32_t Format, bool Normalize>
[[gnu::always_inline]] inline float Accumulate(const EightWeights* matrix, const RowIndices& rows,
                                               uint32_t columns, const Floats* input,
                                               const Floats* gain, RowSums& sums) {
  const size_t loads = columns / 8;
  float squares = 0;
  for (size_t i = LocalId().x; i < loads; i += kLanes) {
    // All loads come before the first use, so that they are in flight together.
    EightWeights weights[kRows];
    for (uint32_t n = 0; n < kRows; ++n) weights[n] = matrix[rows.at[n] * loads + i];
    Floats low = input[2 * i];
    Floats high = input[2 * i + 1];
    if (Normalize) {
      squares += Sum(low * low + high * high);
      low *= gain[2 * i];
      high *= gain[2 * i + 1];
    }
    for (uint32_t n = 0; n < kRows; ++n) {
      const EightWeights w = weights[n];
      sums.at[n] += Sum(Unpack(w[0], w[1], Format) * low + Unpack(w[2], w[3], Format) * high);
    }
  }
  return squares;
}

// The products of some rows with `input`, or with its RMS norm under `gain`. Only invocation 0 gets
// them. Every workgroup works out the norm again, which saves a dispatch.
template <bool Normalize>
[[gnu::always_inline]] inline RowSums Multiply(const Shape& shape, const EightWeights* matrix,
                                               const RowIndices& rows, uint32_t columns,
                                               const Floats* input, const Floats* gain = nullptr) {
  RowSums sums = {};
  float squares = shape.format == kBfloat16
                      ? Accumulate<kBfloat16, Normalize>(matrix, rows, columns, input, gain, sums)
                      : Accumulate<kFloat16, Normalize>(matrix, rows, columns, input, gain, sums);

  constexpr uint32_t kFanIn = 8;  // The reduction has two levels of this many.
  HALYARD_SHARED float lane_sums[kRows][kLanes];
  HALYARD_SHARED float lane_squares[kLanes];
  const uint32_t lane = LocalId().x;
  for (uint32_t lanes = kLanes / kFanIn; lanes > 0; lanes /= kFanIn) {
    if (lane < lanes * kFanIn) {
      for (uint32_t n = 0; n < kRows; ++n) lane_sums[n][lane] = sums.at[n];
      if (Normalize) lane_squares[lane] = squares;
    }
    Barrier();
    if (lane < lanes) {
      for (uint32_t step = 1; step < kFanIn; ++step) {
        for (uint32_t n = 0; n < kRows; ++n) sums.at[n] += lane_sums[n][lane + step * lanes];
        if (Normalize) squares += lane_squares[lane + step * lanes];
      }
    }
  }
  if (Normalize) {
    const float scale = 1 / Sqrt(squares / static_cast<float>(columns) + shape.norm_epsilon);
    for (float& sum : sums.at) sum *= scale;
  }
  return sums;
}

RowIndices OwnRows(uint32_t row_count) {
  return DealtRows(WorkgroupId().x, WorkgroupCount().x, row_count);
}

struct Candidate {
  // The lower token wins a tie, and a NaN never wins.
  void Consider(float other_logit, uint32_t other_token) {
    if (other_logit > logit || (other_logit == logit && other_token < token)) {
      *this = {other_logit, other_token};
    }
  }

  float logit = kLowest;
  uint32_t token = kNoToken;
};

}  // namespace

HALYARD_KERNEL(embed, Shape shape, const Cursor* cursor, const EightWeights* embedding,
               Floats* residual) {
  // The host queues a step ahead, so this may run on `kNoToken`.
  const size_t token = Min(cursor->token, shape.vocabulary_size - 1);
  const size_t loads = shape.hidden_size / 8;
  for (size_t i = LocalId().x; i < loads; i += kLanes) {
    const EightWeights weights = embedding[token * loads + i];
    residual[2 * i] = Unpack(weights[0], weights[1], shape.format);
    residual[2 * i + 1] = Unpack(weights[2], weights[3], shape.format);
  }
}

HALYARD_KERNEL(project_qkv, Shape shape, const Cursor* cursor, const EightWeights* matrix,
               const Floats* gain, const float* rotations, const Floats* residual, float* queries,
               float* keys, float* values) {
  const RowIndices rows = TwinRows(WorkgroupId().x, WorkgroupCount().x, shape);
  const uint32_t at = cursor->position;  // Loaded early, to wait for it together with the weights.
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  if (LocalId().x == 0) StoreRotated(shape, at, rotations, rows, sums, queries, keys, values);
}

HALYARD_KERNEL(attend, Shape shape, const Cursor* cursor, const Floats* queries, const Floats* keys,
               const float* values, TileSoftmax* softmaxes, float* tile_outputs) {
  const uint32_t first = WorkgroupId().x * kTile;
  if (first > cursor->position) return;
  const uint32_t count = Min(kTile, cursor->position + 1 - first);
  const size_t width = shape.head_size;
  const uint32_t head = WorkgroupId().y;
  const size_t start = size_t{head / (shape.heads / shape.kv_heads)} * shape.capacity + first;
  const uint32_t lane = LocalId().x;
  HALYARD_SHARED float scores[kTile];
  HALYARD_SHARED float weights[kTile];

  // First each invocation has a position.
  if (lane < count) {
    const Floats* query = queries + head * width / 4;
    const Floats* key = keys + (start + lane) * width / 4;
    Floats dot = {};
    for (size_t i = 0; i < width / 4; i += 4) {
      for (size_t j = 0; j < 4; ++j) dot += query[i + j] * key[i + j];
    }
    scores[lane] = Sum(dot) / Sqrt(static_cast<float>(width));
  }
  Barrier();
  float max_score = kLowest;
  for (uint32_t t = 0; t < count; ++t) max_score = Max(max_score, scores[t]);
  weights[lane] = lane < count ? Exp(scores[lane] - max_score) : 0;
  Barrier();

  // Then each has elements of the output. Positions go in whole batches, whose loads are in flight
  // together; those past the end have no weight.
  constexpr uint32_t kBatch = 16;
  const size_t tile = size_t{head} * WorkgroupCount().x + WorkgroupId().x;
  for (size_t i = lane; i < width; i += kLanes) {
    float sum = 0;
    float weight_sum = 0;
    for (uint32_t t = 0; t < count; t += kBatch) {
#pragma GCC unroll 16
      for (uint32_t n = 0; n < kBatch; ++n) {
        sum += weights[t + n] * values[(start + Min(t + n, count - 1)) * width + i];
        weight_sum += weights[t + n];
      }
    }
    tile_outputs[tile * width + i] = sum;
    if (i == 0) softmaxes[tile] = {max_score, weight_sum};
  }
}

HALYARD_KERNEL(merge_tiles, Shape shape, const Cursor* cursor, const TileSoftmax* softmaxes,
               const float* tile_outputs, float* attention) {
  const size_t width = shape.head_size;
  const size_t head = WorkgroupId().x;
  const size_t first = head * ((shape.capacity + kTile - 1) / kTile);
  const size_t end = first + cursor->position / kTile + 1;
  float max_score = kLowest;
  for (size_t t = first; t < end; ++t) max_score = Max(max_score, softmaxes[t].max_score);

  for (size_t i = LocalId().x; i < width; i += kLanes) {
    float sum = 0;
    float total = 0;
    for (size_t t = first; t < end; ++t) {
      const float weight = Exp(softmaxes[t].max_score - max_score);
      sum += weight * tile_outputs[t * width + i];
      total += weight * softmaxes[t].weight_sum;
    }
    attention[head * width + i] = sum / total;
  }
}

HALYARD_KERNEL(project_add, Shape shape, const EightWeights* matrix, uint32_t columns,
               const Floats* input, float* residual) {
  const RowIndices rows = OwnRows(shape.hidden_size);
  const RowSums sums = Multiply<false>(shape, matrix, rows, columns, input);
  if (LocalId().x == 0) AddTo(rows, sums, residual);
}

HALYARD_KERNEL(project_gated, Shape shape, const EightWeights* matrix, const Floats* gain,
               const Floats* residual, float* hidden) {
  const RowIndices rows = OwnRows(2 * shape.intermediate_size);
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  if (LocalId().x == 0) StoreGated(rows, sums, hidden);
}

HALYARD_KERNEL(project_logits, Shape shape, const EightWeights* matrix, const Floats* gain,
               const Floats* residual, float* logits) {
  const RowIndices rows = OwnRows(shape.vocabulary_size);
  const RowSums sums = Multiply<true>(shape, matrix, rows, shape.hidden_size, residual, gain);
  if (LocalId().x == 0) StoreLogits(WorkgroupId().x, WorkgroupCount().x, sums, logits);
}

HALYARD_KERNEL(advance, Shape shape, Cursor* cursor, const Floats* logits, uint32_t* tokens) {
  const uint32_t lane = LocalId().x;
  Candidate best;
  const uint32_t last = (shape.vocabulary_size - 1) / 4;
  constexpr uint32_t kBatch = 8;  // Loads in flight. Past the end they repeat the last.
  for (uint32_t i = lane; i <= last; i += kBatch * kWideLanes) {
#pragma GCC unroll 8
    for (uint32_t n = 0; n < kBatch; ++n) {
      const uint32_t index = Min(i + n * kWideLanes, last);
      const Floats four = logits[index];
      for (uint32_t j = 0; j < 4; ++j) best.Consider(four[j], 4 * index + j);
    }
  }

  HALYARD_SHARED float lane_logits[kWideLanes];
  HALYARD_SHARED uint32_t lane_tokens[kWideLanes];
  for (uint32_t lanes = kWideLanes / 2; lanes > 0; lanes /= 2) {
    if (lane < 2 * lanes) {
      lane_logits[lane] = best.logit;
      lane_tokens[lane] = best.token;
    }
    Barrier();
    if (lane < lanes) best.Consider(lane_logits[lane + lanes], lane_tokens[lane + lanes]);
  }
  if (lane != 0) return;
  *cursor = {cursor->position + 1, best.token};
  tokens[cursor->position] = best.token;
}
