// One card's share of a model.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_STAGE_H_
#define HALYARD_SAMPLES_LLM_ENGINE_STAGE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "halyard/memory_plan.h"
#include "samples/llm/engine/passes.h"
#include "samples/llm/engine/weights.h"
#include "samples/llm/kernels/interface.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/config.h"

namespace halyard::llm {

struct StageOptions {
  QueueAffinity card = kAnyAffinity;
  LayerRange layers = {};
  uint32_t max_length = 0;
  uint32_t chunk_tokens = 0;
};

// Some layers with their weights, cache and activations, and a queue on the card that holds them.
class Stage {
 public:
  // Plans and allocates the memory, and records decoding. The weights are still streaming on
  // `queue()` when this returns, but the checkpoint is no longer needed.
  static absl::StatusOr<Stage> Create(const Device& device, const Executable& kernels,
                                      const Config& config, const Checkpoint& checkpoint,
                                      const StageOptions& options);

  const Queue& queue() const { return queue_; }
  const Passes& passes() const { return passes_; }
  const BoundPlan& memory() const { return memory_; }
  // `Passes::tokens`, in host memory.
  const Buffer& tokens() const { return tokens_; }

  // The same commands serve every token.
  const CommandBuffer& decode() const { return decode_; }
  // A chunk runs for long and only once, so it gets commands of its own, with just its panels.
  absl::StatusOr<CommandBuffer> RecordPrefill(Chunk chunk) const;

 private:
  Stage() = default;

  Device device_;
  Executable kernels_;
  Shape shape_ = {};
  Queue queue_;
  Passes passes_;
  BoundPlan memory_;
  Buffer tokens_;
  CommandBuffer decode_;
};

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_STAGE_H_
