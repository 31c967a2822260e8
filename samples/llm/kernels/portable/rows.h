// The scalar parts of the `project_` kernels: which rows a workgroup multiplies, and what becomes
// of the products.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_ROWS_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_ROWS_H_

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"

namespace halyard::llm {

struct RowIndices {
  uint32_t at[kRows];
};

struct RowSums {
  float at[kRows];
};

// The rows of workgroup `id`, when they are dealt out to `count` workgroups in turn. Any past the
// end repeat the last.
inline RowIndices DealtRows(uint32_t id, uint32_t count, uint32_t row_count) {
  RowIndices rows = {};
  for (uint32_t n = 0; n < kRows; ++n) {
    const uint32_t row = id + n * count;
    rows.at[n] = row < row_count ? row : row_count - 1;
  }
  return rows;
}

// A rotation mixes an element of a head's first half with its twin in the second. This deals out
// such pairs: the later rows are the twins of the earlier.
inline RowIndices TwinRows(uint32_t id, uint32_t count, const Shape& shape) {
  const uint32_t half = shape.head_size / 2;
  RowIndices rows = {};
  for (uint32_t n = 0; n < kRowPairs; ++n) {
    const uint32_t pair = id + n * count;
    rows.at[n] = pair / half * shape.head_size + pair % half;
    rows.at[n + kRowPairs] = rows.at[n] + half;
  }
  return rows;
}

// Takes the products of `TwinRows`. Values are not rotated.
inline void StoreRotated(const Shape& shape, size_t position, const float* rotations,
                         const RowIndices& rows, const RowSums& sums, float* queries, float* keys,
                         float* values) {
  const uint32_t half = shape.head_size / 2;
  for (uint32_t n = 0; n < kRowPairs; ++n) {
    const uint32_t head = rows.at[n] / shape.head_size;
    const uint32_t i = rows.at[n] % shape.head_size;
    const bool is_value = head >= shape.heads + shape.kv_heads;
    float* out = queries + size_t{head} * shape.head_size;
    if (head >= shape.heads) {
      const size_t kv_head = head - shape.heads - (is_value ? shape.kv_heads : 0);
      out = (is_value ? values : keys) + (kv_head * shape.capacity + position) * shape.head_size;
    }
    const float* turn = rotations + (position * half + i) * 2;
    const float cos = is_value ? 1 : turn[0];
    const float sin = is_value ? 0 : turn[1];
    out[i] = sums.at[n] * cos - sums.at[n + kRowPairs] * sin;
    out[i + half] = sums.at[n + kRowPairs] * cos + sums.at[n] * sin;
  }
}

// The up matrix follows the gate matrix, so the later of `DealtRows` pair up with the earlier.
inline void StoreGated(const RowIndices& rows, const RowSums& sums, float* hidden) {
  for (uint32_t n = 0; n < kRowPairs; ++n) {
    hidden[rows.at[n]] = sums.at[n] / (1 + kernel::Exp(-sums.at[n])) * sums.at[n + kRowPairs];
  }
}

inline void AddTo(const RowIndices& rows, RowSums sums, float* residual) {
  // No store comes between the loads, so they are in flight together.
  for (uint32_t n = 0; n < kRows; ++n) sums.at[n] += residual[rows.at[n]];
  for (uint32_t n = 0; n < kRows; ++n) residual[rows.at[n]] = sums.at[n];
}

// A row past the end repeats the last logit, which then never wins: the lower token takes a tie.
inline void StoreLogits(uint32_t id, uint32_t count, const RowSums& sums, float* logits) {
  for (uint32_t n = 0; n < kRows; ++n) logits[id + n * count] = sums.at[n];
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_ROWS_H_
