// ggml's buffers, in the device's memory and in pinned memory of the host.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_BUFFER_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_BUFFER_H_

#include <cstddef>

#include "integrations/ggml/backend/context.h"

namespace halyard::ggml {

// Fills in the context's two buffer types.
void SetUpBufferTypes(Context& context);

// These start a transfer to or from a tensor on a device. `data` must last until it has ended.
void StartWriting(const Tensor& tensor, const void* data, size_t offset, size_t size);
void StartReading(const Tensor& tensor, void* data, size_t offset, size_t size);

// Starts a copy between tensors on the devices of one URI, in the order of both queues. Returns
// false, and does nothing, for any others, which ggml then copies through the host.
bool StartCopy(const Tensor& to, const Tensor& from);

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_BUFFER_H_
