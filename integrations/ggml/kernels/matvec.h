// What the host and the matrix-vector kernels agree on.
//
// One dispatch multiplies up to three matrices of one format, its parts, by the same columns. The
// grid's x counts groups of columns, its y tiles of rows, and its z the two outer axes.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_H_

#include <cstdint>

#include "integrations/ggml/kernels/gate.h"
#include "integrations/ggml/kernels/tensor.h"

namespace halyard::ggml {

inline constexpr uint32_t kMatvecWorkgroupSize = 512;
inline constexpr uint32_t kMatvecParts = 3;

// The columns that a workgroup of the wide kernels takes. The others take one.
inline constexpr uint32_t kMatvecWideColumns = 4;

// The sums that a workgroup can keep for each column.
inline constexpr uint32_t kMatvecSums = 512;

// The values that a GPU's invocation multiplies at a time.
constexpr uint32_t MatvecStep(bool is_quantized) { return is_quantized ? 32 : 8; }

// A column is staged before it is multiplied. For matrices of floats it stays floats. For the
// others each group of 32 values becomes signed bytes with one scale, and has two spans. The first
// spans' bytes come first, then those of the second spans, then a scale for each span, and then its
// sum. Last is the factor by which a norm scales the column, which is applied to the results.
struct StagedLayout {
  static constexpr uint32_t kSpan = 16;

  // Each array starts a cache line.
  static constexpr uint32_t InLines(uint32_t bytes) { return (bytes + 63) / 64 * 64; }

  constexpr uint32_t padded_length() const { return (length + 31) / 32 * 32; }
  constexpr uint32_t codes_offset(uint32_t span) const { return span * InLines(length / 2); }
  constexpr uint32_t scales_offset() const { return codes_offset(2); }
  constexpr uint32_t sums_offset() const { return scales_offset() + InLines(length / kSpan * 4); }
  constexpr uint32_t factor_offset() const {
    return is_quantized ? sums_offset() + length / kSpan * 4 : padded_length() * 4;
  }
  constexpr uint32_t size_bytes() const { return InLines(factor_offset() + 4); }

  uint32_t length;
  bool is_quantized;
};

// The strides in bytes of the three outer axes. That of an axis which repeats is zero.
struct Strides {
  uint64_t OffsetOf(RowIndex index) const {
    return index.i1 * nb1 + index.i2 * nb2 + index.i3 * nb3;
  }

  uint64_t nb1, nb2, nb3;
};

struct MatvecInput {
  Strides strides;
  uint32_t ne1, ne2;
  uint32_t length;
  uint32_t is_half;
  uint32_t is_plain;  // The columns are aligned floats, and their length is a multiple of 32.
  float epsilon;      // It serves the RMS norm, which is applied if there is a gain.
};

// A workgroup multiplies a tile of a part's rows. With a gate, it has those rows of two parts.
struct MatvecPart {
  uint32_t rows;
  uint32_t tile_rows;
  uint32_t first_tile;
};

struct MatvecArguments {
  MatvecInput input;
  Strides weights;  // With experts, `nb2` leads from one to the next.
  Strides addend;
  uint64_t ids_stride_bytes;
  uint32_t expert_count;
  uint32_t repeats2, repeats3;  // So many places of an outer axis share a matrix.
  uint32_t ne1, ne2;            // These are the extents of each result, which is contiguous.
  MatvecPart parts[kMatvecParts];
  uint32_t group_columns;  // A workgroup takes this many columns.
  uint32_t lane_bits;      // 2^lane_bits invocations share a pair of rows.
  uint32_t is_gated;       // Part 0 gates part 1, which has no result of its own.
  Gate gate;
  uint32_t has_true_weights;  // No graph writes the matrices, or chooses among them.
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_H_
