// Where a tensor's bytes are.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_STORAGE_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_STORAGE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "halyard/buffer.h"
#include "integrations/ggml/ops/graph.h"

namespace halyard::ggml {

// ggml places tensors by adding to a buffer's base pointer. A device's memory may have no address,
// as under a capture, so every buffer claims this one.
inline constexpr uintptr_t kBufferBase = 0x1000;

inline void* BufferBase(ggml_backend_buffer_t /*buffer*/) {
  return reinterpret_cast<void*>(kBufferBase);
}

inline bool IsOnDevice(const Tensor& tensor) {
  ggml_backend_buffer_t buffer = OwnerOf(tensor).buffer;
  return buffer != nullptr && buffer->iface.get_base == BufferBase;
}

// Returns a range of a tensor in one of the backend's device buffers, whose context is a `Buffer`.
inline absl::StatusOr<Buffer> BytesOf(const Tensor& tensor, uint64_t offset_bytes,
                                      uint64_t size_bytes) {
  if (!IsOnDevice(tensor)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the tensor \"", tensor.name, "\" is not in the device's memory"));
  }
  return static_cast<const Buffer*>(OwnerOf(tensor).buffer->context)
      ->Slice(reinterpret_cast<uintptr_t>(tensor.data) - kBufferBase + offset_bytes, size_bytes);
}

inline absl::StatusOr<Buffer> BytesOf(const Tensor& tensor) {
  return BytesOf(tensor, 0, ggml_nbytes(&tensor));
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_STORAGE_H_
