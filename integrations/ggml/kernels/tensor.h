// How a kernel finds the elements of a tensor. The host and the kernels both include this file.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_TENSOR_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_TENSOR_H_

#include <cstdint>

namespace halyard::ggml {

// Returns `index % count`, and spares the division in the usual cases.
inline uint32_t Wrap(uint32_t index, uint32_t count) {
  if (index < count) return index;
  return count == 1 ? 0 : index % count;
}

// The place of a row along a tensor's three outer axes.
struct RowIndex {
  uint32_t i1 = 0;
  uint32_t i2 = 0;
  uint32_t i3 = 0;
};

// The extents and the strides in bytes of a tensor, under ggml's names. Axis 0 runs along a row.
struct Layout {
  uint32_t ne[4];
  uint64_t nb[4];

  uint32_t row_count() const { return ne[1] * ne[2] * ne[3]; }

  // Returns the place of the row with this number, where axis 1 counts fastest.
  RowIndex IndexOf(uint32_t row) const {
    if (row < ne[1]) return {row};
    const uint32_t matrix = row / ne[1];
    const uint32_t i3 = matrix / ne[2];
    return {row - matrix * ne[1], matrix - i3 * ne[2], i3};
  }

  // Returns the place of the row that is used at `index` when this tensor repeats to fill another.
  RowIndex Repeated(RowIndex index) const {
    return {Wrap(index.i1, ne[1]), Wrap(index.i2, ne[2]), Wrap(index.i3, ne[3])};
  }

  uint64_t OffsetOf(RowIndex index) const {
    return index.i1 * nb[1] + index.i2 * nb[2] + index.i3 * nb[3];
  }

  template <typename T>
  const T* Row(const void* data, RowIndex index) const {
    return reinterpret_cast<const T*>(static_cast<const char*>(data) + OffsetOf(index));
  }

  template <typename T>
  T* Row(void* data, RowIndex index) const {
    return reinterpret_cast<T*>(static_cast<char*>(data) + OffsetOf(index));
  }
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_TENSOR_H_
