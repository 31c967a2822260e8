// Streaming a tensor from its file into device memory.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_LOADER_H_
#define HALYARD_SAMPLES_LLM_ENGINE_LOADER_H_

#include <cstdint>

#include "absl/status/status.h"
#include "halyard/halyard.h"
#include "samples/llm/model/checkpoint.h"

namespace halyard::llm {

// Queues the work that fills `to` with the tensor, of an even count of numbers, as `type`. The host
// never touches them: a tensor of another type is converted on the device, to float16 or float32.
// Only the former blocks, to give OutOfRange for a number that does not fit.
absl::Status LoadTensor(const Queue& queue, const Executable& kernels, const Tensor& tensor,
                        ElementType type, const Buffer& to);

// As the kernels name it.
uint32_t FormatOf(ElementType type);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_LOADER_H_
