// The forward pass for one token, as a command buffer.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_STEP_H_
#define HALYARD_SAMPLES_LLM_ENGINE_STEP_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "samples/llm/engine/weights.h"
#include "samples/llm/model/config.h"

namespace halyard::llm {

// Each execution of `commands` takes in the token at the cursor and moves the cursor on. Past the
// prompt, it also predicts the token at the new position.
struct Step {
  CommandBuffer commands;  // Keeps the weights, the cache and the activations alive.
  Buffer cursor;           // A `Cursor`.
  Buffer tokens;           // In host memory.
  Buffer logits;
};

// Allocates a cache for `capacity` tokens and records the step, which `queue` may then execute
// `capacity - 1` times.
absl::StatusOr<Step> RecordStep(const Device& device, const Queue& queue, const Config& config,
                                const Weights& weights, uint32_t capacity);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_STEP_H_
