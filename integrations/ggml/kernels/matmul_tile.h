// What all forms of the matrix product share: where a workgroup's tile is, and how it is read.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_TILE_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_TILE_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/formats.h"
#include "integrations/ggml/kernels/matmul.h"
#include "integrations/ggml/kernels/visit_format.h"

// Marks a lambda, which would otherwise keep what it captures out of registers.
#define HALYARD_GGML_LAMBDA __attribute__((always_inline))

namespace halyard::ggml {

template <typename T>
HALYARD_GGML_INLINE const T* Advance(const T* row, uint64_t bytes) {
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(row) + bytes);
}

// Returns `N` values of a row of floats with any stride. Those past its end are zeros.
template <uint32_t N, typename T>
HALYARD_GGML_INLINE hk::Wide<float, N> LoadPadded(const Factor& factor, const T* row,
                                                  uint32_t first) {
  const uint32_t length = factor.layout.ne[0];
  if (factor.has_wide_rows != 0 && first + N <= length) return hk::LoadFloats<N>(row + first);
  hk::Wide<float, N> values;
  HALYARD_UNROLL for (uint32_t i = 0; i < N; ++i) {
    const float value = *Advance(row, hk::Min(first + i, length - 1) * factor.layout.nb[0]);
    values[i] = first + i < length ? value : 0;
  }
  return values;
}

// 32 weights of any quantized format. Each is `scale * byte + offset`, with a scaling for each 16.
struct WeightGroup {
  hk::Wide<uint32_t, 8> words;
  Scaling scalings[2];
};

// Whether the bytes of a `WeightGroup` may be negative.
enum class Signs { kAllowed, kRemoved };

template <Signs TheSigns, Quantized T>
HALYARD_GGML_INLINE WeightGroup LoadGroup(const T* row, uint32_t first) {
  constexpr uint32_t kBias = T::kIsSigned && TheSigns == Signs::kRemoved ? 128 : 0;
  constexpr float kZero = T::kZero + kBias;
  WeightGroup group = {LoadCodes<32>(row, first), {}};
  HALYARD_UNROLL for (uint32_t i = 0; i < 8; ++i) group.words[i] ^= kBias * kEachByte;
  HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
    Scaling scaling = LoadScaling(row, first / 32 * 32 + i * T::kScaleSpan % 32);
    if (kZero != 0) scaling.offset -= kZero * scaling.scale;
    group.scalings[i] = scaling;
  }
  return group;
}

// The parameters of every product's kernel. Those for experts, and the addend, may be null.
#define HALYARD_GGML_PRODUCT_PARAMETERS                                                          \
  const char *weights, const char *input, const ExpertTile *expert_tiles, const Column *columns, \
      const float *addend, float *output, Product product

// A workgroup's share of a product. Neighbouring workgroups have the same weights.
struct ProductTile {
  HALYARD_GGML_INLINE ProductTile(const Product& product, uint32_t tile_rows,
                                  const ExpertTile* expert_tiles, const Column* sorted_columns)
      : product(product), sorted_columns(sorted_columns) {
    uint32_t rest = FlatWorkgroupId();
    const auto take = [&](uint32_t count, uint32_t size) HALYARD_GGML_LAMBDA {
      const uint32_t tiles = (count + size - 1) / size;
      const uint32_t index = rest % tiles;
      rest /= tiles;
      return index * size;
    };
    const Layout& layout = product.weights.layout;
    const uint32_t column = take(product.columns, product.tile_columns);
    first_row = take(layout.ne[1], tile_rows);
    const uint32_t batch = take(product.batches, 1);
    const uint32_t part = rest;

    RowIndex index = {first_row, batch % layout.ne[2], batch / layout.ne[2] / product.repeats};
    first_column = batch * product.columns + column;
    column_count = hk::Min(product.tile_columns, product.columns - column);
    if (expert_tiles != nullptr) {
      index = {first_row, expert_tiles[batch].expert, 0};
      first_column = expert_tiles[batch].first;
      column_count = expert_tiles[batch].count;
    }
    if (part >= product.parts) column_count = 0;
    row_count = hk::Min(tile_rows, layout.ne[1] - first_row);
    begin = part * product.part_depth;
    end = hk::Min(begin + product.part_depth, layout.ne[0]);
    weights_offset = layout.OffsetOf(index);
    output_start = product.output_start + first_row + part * product.part_stride;
  }

  // These three repeat the last row or column to fill the tile.
  HALYARD_GGML_INLINE uint64_t WeightOffset(uint32_t row) const {
    return weights_offset + hk::Min(row, row_count - 1) * product.weights.layout.nb[1];
  }
  HALYARD_GGML_INLINE uint64_t InputOffset(uint32_t column) const {
    const uint32_t i = first_column + hk::Min(column, column_count - 1);
    const uint32_t row =
        sorted_columns != nullptr ? sorted_columns[i].input : i % product.input_rows;
    return uint64_t{row} * product.input_stride_bytes;
  }
  HALYARD_GGML_INLINE uint32_t OutputRow(uint32_t column) const {
    const uint32_t i = first_column + hk::Min(column, column_count - 1);
    return sorted_columns != nullptr ? sorted_columns[i].output : i;
  }

  // These return the index of the tile's first float in a row of the output, or of the addend.
  HALYARD_GGML_INLINE uint32_t OutputIndex(uint32_t output_row) const {
    return output_start + output_row * product.output_stride;
  }
  HALYARD_GGML_INLINE uint32_t AddendIndex(uint32_t output_row) const {
    return first_row + output_row * product.addend_stride;
  }

  const Product& product;
  const Column* sorted_columns;
  uint64_t weights_offset;
  uint32_t output_start;
  uint32_t first_row;
  uint32_t row_count;
  uint32_t first_column;
  uint32_t column_count;  // It is 0 if the workgroup has no work.
  uint32_t begin;         // These two are the range of the depth.
  uint32_t end;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_TILE_H_
