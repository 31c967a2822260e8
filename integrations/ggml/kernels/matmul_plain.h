// The matrix product on GPUs without matrix units, and for operands that those cannot take.
//
// For each step along the depth, an invocation brings half of one row's weights, and half of one
// column's inputs, into workgroup memory. It keeps the sums of 4 rows by 8 columns.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_PLAIN_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_PLAIN_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/matmul_tile.h"

namespace halyard::ggml {
namespace plain {

inline constexpr uint32_t kOwnRows = 4;
inline constexpr uint32_t kOwnColumns = 8;
inline constexpr uint32_t kRowStep = kSmallTile / kOwnRows;
inline constexpr uint32_t kColumnStep = kSmallTile / kOwnColumns;

using Quad = Vector<uint32_t, 4>;
using Sums = float[kOwnColumns][kOwnRows];

// Each kind of arithmetic has a `Line`, which is `kValues` of a row or of a column. Its size is an
// odd multiple of 16 bytes, so that neighbouring lines start in different banks.

template <uint32_t ScaleSpan>
struct OnBytes {
  static constexpr uint32_t kValues = 32;
  struct Line {
    Quad quads[3];
  };

  // The inputs past the end are zeros, so any weights serve there.
  HALYARD_GGML_INLINE static void LoadWeights(const Factor& factor, const char* row, uint32_t first,
                                              Line& line) {
    first = hk::Min(first, factor.layout.ne[0] - kValues);
    WeightGroup group = {};
    VisitFormat(factor.format, row, [&]<typename T>(const T* blocks) HALYARD_GGML_LAMBDA {
      if constexpr (Quantized<T>) {
        if constexpr (T::kScaleSpan == ScaleSpan) group = LoadGroup<Signs::kAllowed>(blocks, first);
      }
    });
    line = __builtin_bit_cast(Line, group);
  }

  HALYARD_GGML_INLINE static void LoadInputs(const char* column, uint32_t first, Line& line) {
    line = reinterpret_cast<const Line*>(column)[first / kValues];
  }

  HALYARD_GGML_INLINE static void Multiply(const Line* weights, const Line* inputs, Sums& sums) {
    WeightGroup rows[kOwnRows];
    HALYARD_UNROLL for (uint32_t r = 0; r < kOwnRows; ++r) {
      rows[r] = __builtin_bit_cast(WeightGroup, weights[r * kRowStep]);
    }
    HALYARD_UNROLL for (uint32_t c = 0; c < kOwnColumns; ++c) {
      const auto column = __builtin_bit_cast(InputGroup, inputs[c * kColumnStep]);
      HALYARD_UNROLL for (uint32_t r = 0; r < kOwnRows; ++r) {
        HALYARD_UNROLL for (uint32_t span = 0; span < 32 / ScaleSpan; ++span) {
          int32_t dot = 0;
          HALYARD_UNROLL for (uint32_t w = span * 4; w < span * 4 + ScaleSpan / 4; ++w) {
            dot = hk::Dot4(rows[r].words[w], column.words[w], dot);
          }
          const Scaling scaling = rows[r].scalings[span];
          sums[c][r] += scaling.offset * (ScaleSpan == 32 ? column.sum : column.half_sums[span]);
          sums[c][r] += scaling.scale * column.scale * static_cast<float>(dot);
        }
      }
    }
  }
};

struct OnFloats {
  static constexpr uint32_t kValues = 8;
  struct Line {
    hk::Wide<float, kValues> values;
    Quad padding;
  };

  HALYARD_GGML_INLINE static void LoadWeights(const Factor& factor, const char* row, uint32_t first,
                                              Line& line) {
    hk::Wide<float, kValues> values = {};
    VisitFormat(factor.format, row, [&]<typename T>(const T* items) HALYARD_GGML_LAMBDA {
      if constexpr (Quantized<T>) {
        values = LoadValues<kValues>(items, first);
      } else {
        values = LoadPadded<kValues>(factor, items, first);
      }
    });
    hk::StoreWide(&line.values[0], values);
  }

  HALYARD_GGML_INLINE static void LoadInputs(const char* column, uint32_t first, Line& line) {
    hk::StoreWide(&line.values[0],
                  hk::LoadWide<kValues>(reinterpret_cast<const float*>(column) + first));
  }

  HALYARD_GGML_INLINE static void Multiply(const Line* weights, const Line* inputs, Sums& sums) {
    hk::Wide<float, kValues> rows[kOwnRows];
    HALYARD_UNROLL for (uint32_t r = 0; r < kOwnRows; ++r) {
      rows[r] = hk::LoadWide<kValues>(&weights[r * kRowStep].values[0]);
    }
    HALYARD_UNROLL for (uint32_t c = 0; c < kOwnColumns; ++c) {
      const auto column = hk::LoadWide<kValues>(&inputs[c * kColumnStep].values[0]);
      HALYARD_UNROLL for (uint32_t i = 0; i < kValues; ++i) {
        HALYARD_UNROLL for (uint32_t r = 0; r < kOwnRows; ++r) sums[c][r] += rows[r][i] * column[i];
      }
    }
  }
};

}  // namespace plain

template <typename Arithmetic>
HALYARD_FIXED_TEMPLATE(2 * kSmallTile, multiply, HALYARD_GGML_PRODUCT_PARAMETERS)
HALYARD_REQUIRES(hk::kHasDotProduct || __is_same(Arithmetic, plain::OnFloats)) {
  hk::AwaitEarlierWork();
  using namespace plain;
  const ProductTile tile(product, kSmallTile, expert_tiles, columns);
  if (tile.column_count == 0) return;

  HALYARD_SHARED typename Arithmetic::Line weight_lines[2][kSmallTile];
  HALYARD_SHARED typename Arithmetic::Line input_lines[2][kSmallTile];
  const uint32_t line = hk::LocalId().x / 2;
  const uint32_t half = hk::LocalId().x % 2;
  weights += tile.WeightOffset(line);
  input += tile.InputOffset(line);

  const uint32_t own_row = hk::LocalId().x % kRowStep;
  const uint32_t own_column = hk::LocalId().x / kRowStep;
  Sums sums = {};
  for (uint32_t first = tile.begin; first < tile.end; first += 2 * Arithmetic::kValues) {
    const uint32_t own_first = first + half * Arithmetic::kValues;
    Arithmetic::LoadInputs(input, own_first, input_lines[half][line]);
    Arithmetic::LoadWeights(product.weights, weights, own_first, weight_lines[half][line]);
    hk::Barrier();
#pragma nounroll
    for (uint32_t i = 0; i < 2; ++i) {
      Arithmetic::Multiply(&weight_lines[i][own_row], &input_lines[i][own_column], sums);
    }
    hk::Barrier();
  }

  // The addend may be the output, so a store would hold up the loads after it.
  uint32_t output_rows[kOwnColumns];
  HALYARD_UNROLL for (uint32_t c = 0; c < kOwnColumns; ++c) {
    output_rows[c] = tile.OutputRow(own_column + c * kColumnStep);
  }
  const auto for_each_sum = [&](auto use) HALYARD_GGML_LAMBDA {
    HALYARD_UNROLL for (uint32_t c = 0; c < kOwnColumns; ++c) {
      HALYARD_UNROLL for (uint32_t r = 0; r < kOwnRows; ++r) {
        const uint32_t row = own_row + r * kRowStep;
        if (row < tile.row_count && own_column + c * kColumnStep < tile.column_count) {
          use(sums[c][r], output_rows[c], row);
        }
      }
    }
  };
  if (addend != nullptr) {
    for_each_sum([&](float& sum, uint32_t output_row, uint32_t row)
                     HALYARD_GGML_LAMBDA { sum += addend[tile.AddendIndex(output_row) + row]; });
  }
  for_each_sum([&](float sum, uint32_t output_row, uint32_t row)
                   HALYARD_GGML_LAMBDA { output[tile.OutputIndex(output_row) + row] = sum; });
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_PLAIN_H_
