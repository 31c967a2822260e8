// The forward pass for one token, as command buffers.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_STEP_H_
#define HALYARD_SAMPLES_LLM_ENGINE_STEP_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "samples/llm/engine/weights.h"
#include "samples/llm/model/config.h"

namespace halyard::llm {

// Each execution of a command buffer takes in the token at `position`, and adds one to that. The
// commands keep the weights, the cache and the activations alive.
struct Step {
  CommandBuffer read;     // For a token whose successor is known.
  CommandBuffer predict;  // Also writes the logits, and the token at the new position.
  Buffer position;        // One `uint32_t`, below the capacity.
  Buffer tokens;          // In host memory.
  Buffer logits;
};

// Allocates a cache for `capacity` tokens and records the commands, for use on `queue`.
absl::StatusOr<Step> RecordStep(const Device& device, const Queue& queue, const Executable& kernels,
                                const Config& config, const Weights& weights, uint32_t capacity);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_STEP_H_
