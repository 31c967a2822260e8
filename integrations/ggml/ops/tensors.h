// Questions about ggml's tensors that many ops ask.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_TENSORS_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_TENSORS_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/strings/ascii.h"
#include "ggml.h"
#include "halyard/device.h"
#include "integrations/ggml/kernels/tensor.h"

namespace halyard::ggml {

using Tensor = ggml_tensor;

constexpr uint64_t DivideUp(uint64_t count, uint64_t size) { return (count + size - 1) / size; }

// The layout of a missing tensor has one element.
inline Layout LayoutOf(const Tensor* tensor) {
  Layout layout = {{1, 1, 1, 1}, {}};
  if (tensor == nullptr) return layout;
  std::ranges::copy(tensor->ne, layout.ne);
  std::ranges::copy(tensor->nb, layout.nb);
  return layout;
}

// Returns the node's parameter at `index`, which is an `int32_t`, a `uint32_t` or a `float`.
template <typename T>
T Parameter(const Tensor& node, size_t index) {
  return std::bit_cast<T>(node.op_params[index]);
}

inline bool HasType(const Tensor& tensor, std::initializer_list<ggml_type> types) {
  return std::ranges::find(types, tensor.type) != types.end();
}

// Returns the type as the names of kernels have it, such as "f16" or "q4_k".
inline std::string TypeName(const Tensor& tensor) {
  return absl::AsciiStrToLower(ggml_type_name(tensor.type));
}

// Whether the elements of each row are adjacent.
inline bool HasDenseRows(const Tensor& tensor) {
  return tensor.nb[0] == ggml_type_size(tensor.type);
}

// Returns the largest power of two that the address of each row is a multiple of. It is known
// before the tensor has memory, since a tensor that is no view starts where an allocation could.
inline uint64_t RowAlignment(const Tensor& tensor) {
  uint64_t bits = kAllocationAlignment | tensor.view_offs;
  for (int axis = 1; axis < GGML_MAX_DIMS; ++axis) {
    if (tensor.ne[axis] > 1) bits |= tensor.nb[axis];
  }
  return uint64_t{1} << std::countr_zero(bits);
}

// Whether two tensors that have memory share any of it.
inline bool Overlap(const Tensor& a, const Tensor& b) {
  const auto start = [](const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.data); };
  return a.buffer == b.buffer && start(a) < start(b) + ggml_nbytes(&b) &&
         start(b) < start(a) + ggml_nbytes(&a);
}

// Whether a kernel may read each element of `input` and then write that element of `output`.
inline bool AllowsInPlace(const Tensor& output, const Tensor& input) {
  return !Overlap(output, input) ||
         (output.data == input.data && ggml_are_same_shape(&output, &input) &&
          ggml_are_same_stride(&output, &input));
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_TENSORS_H_
