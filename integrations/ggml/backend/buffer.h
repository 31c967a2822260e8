// ggml's buffers, in the device's memory and in pinned memory of the host.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_BUFFER_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_BUFFER_H_

#include <cstddef>
#include <optional>
#include <span>

#include "integrations/ggml/backend/context.h"

namespace halyard::ggml {

// Fills in the context's two buffer types.
void SetUpBufferTypes(Context& context);

// Returns the device whose own memory holds the tensor, or null if it is none of this backend's.
Context* ContextOf(const Tensor& tensor);

// Returns the part of one of the context's pinned buffers that is `memory`, if there is one.
std::optional<Buffer> FindPinned(const Context& context, std::span<const std::byte> memory);

// Starts a copy between tensors of any two of the backend's devices, in the order of both queues.
// Returns false, and does nothing, if a tensor is elsewhere.
bool StartCopy(const Tensor& to, const Tensor& from);

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_BUFFER_H_
