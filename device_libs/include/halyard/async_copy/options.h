// What a kernel states about a copy. Part of <halyard/async_copy.h>.

#ifndef HALYARD_ASYNC_COPY_OPTIONS_H_
#define HALYARD_ASYNC_COPY_OPTIONS_H_

#include <cstddef>
#include <cstdint>

#include "halyard/async_copy/dims.h"

namespace halyard::kernel {

enum class CopyForm : uint8_t {
  kBest,      // Direct where the target and the shape allow it, and otherwise ordinary.
  kDirect,    // Asynchronous and past the registers, or else a compile error that says why not.
  kOrdinary,  // Loads and stores, which are over when `StartCopy` returns.
};

struct TileOptions {
  // The size of the workgroup. A multiple of 64 suits every target.
  uint32_t invocations = 0;
  // Against bank conflicts: pieces of this size trade places within each row, by an XOR with the
  // row's number. A row is the innermost dimension. No transfer is wider than a piece.
  uint32_t swizzle_bytes = 0;
  // Unused elements after each row. A subgroup's transfers must then fit within a row.
  uint32_t row_padding = 0;
  // Lower this for a source whose rows are aligned to less, or whose elements are not neighbours.
  uint32_t max_transfer_bytes = 16;
  CopyForm form = CopyForm::kBest;
};

// An array in global memory, counted in elements. Any such array is copied rightly, but one whose
// address, strides or edges would split or misalign a transfer is copied an element at a time.
template <typename Item, size_t Rank>
struct TileSource {
  const Item* data = nullptr;
  Dims<Rank> extent = {};
  Dims<Rank> strides = internal::DenseStrides(extent);
};

}  // namespace halyard::kernel

#endif  // HALYARD_ASYNC_COPY_OPTIONS_H_
