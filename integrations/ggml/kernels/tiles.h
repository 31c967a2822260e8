// How the rows of a tensor are shared among workgroups. The host and the kernels both include this
// file.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_TILES_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_TILES_H_

#include <cstdint>

#include "integrations/ggml/kernels/tensor.h"

namespace halyard::ggml {

// The sizes of the workgroups that map each element by itself, and of those that reduce rows.
inline constexpr uint32_t kMapWorkgroupSize = 256;
inline constexpr uint32_t kRowWorkgroupSize = 512;

// How many neighbouring elements an invocation takes at a time on a GPU.
inline constexpr uint32_t kGpuPieceSize = 4;

// Divides numbers below 2^31 by a multiplication and a shift.
struct Divisor {
  Divisor() = default;
  explicit Divisor(uint64_t divisor) : value(divisor) {
    while (uint64_t{1} << (shift - 31) < divisor) ++shift;
    multiplier = ((uint64_t{1} << shift) + divisor - 1) / divisor;
  }

  uint32_t Quotient(uint32_t n) const { return uint64_t{n} * multiplier >> shift; }
  uint32_t Remainder(uint32_t n) const { return n - Quotient(n) * value; }

  uint32_t value = 1;
  uint32_t multiplier = 1U << 31;
  uint32_t shift = 31;
};

enum class FloatType : uint32_t { kF32, kF16, kBF16 };

// The strides and the type of a tensor of floats. The strides count elements, which keeps them to
// one register each. An axis of extent 1 has stride 0, so the tensor is broadcast along it.
struct Operand {
  uint32_t strides[4] = {1};
  FloatType type = FloatType::kF32;

  uint64_t OffsetOf(RowIndex index) const {
    return uint64_t{index.i1} * strides[1] + uint64_t{index.i2} * strides[2] +
           uint64_t{index.i3} * strides[3];
  }
};

// A workgroup has a tile of rows and columns. Its invocations form teams, which take a row each.
struct Tiles {
  uint32_t columns;
  uint32_t rows;
  Divisor ne1;
  Divisor ne2;
  uint32_t tile_columns;
  uint32_t tile_rows;
  Divisor tiles_per_row;
  uint32_t team_size_log2;

  RowIndex IndexOf(uint32_t row) const {
    const uint32_t matrix = ne1.Quotient(row);
    return {ne1.Remainder(row), ne2.Remainder(matrix), ne2.Quotient(matrix)};
  }
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_TILES_H_
