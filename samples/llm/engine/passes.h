// The two forward passes of kernels/interface.h, for some of the layers.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_PASSES_H_
#define HALYARD_SAMPLES_LLM_ENGINE_PASSES_H_

#include <cstdint>

#include "halyard/memory_plan.h"
#include "samples/llm/engine/program.h"
#include "samples/llm/engine/weights.h"
#include "samples/llm/kernels/interface.h"

namespace halyard::llm {

struct PassOptions {
  Shape shape = {};
  uint32_t chunk_tokens = 0;  // The most that one run of prefill takes.
  bool first = true;          // The layers begin the model, so the passes embed their tokens.
  bool last = true;           // They end it, so decoding picks the next token.
};

struct Passes {
  Program prefill;  // Appends a chunk of `prompt` to the cache.
  Program decode;   // Appends the token at `cursor`.

  // All that each pass takes from the layers before, and leaves for those after.
  PlanValue prefill_carry;
  PlanValue decode_carry;

  PlanValue rotations;  // A constant, for `RotationTable`.
  PlanValue cursor;     // Part of `decode_carry`.
  PlanValue prompt;     // Only with the first layers.
  PlanValue logits;     // Only with the last.
  PlanValue tokens;     // Only with the last. External: each new token goes to its position there.
};

// Declares the cache and the activations, with their lifetimes.
Passes PlanPasses(MemoryPlanner& planner, const Weights& weights, const PassOptions& options);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_PASSES_H_
