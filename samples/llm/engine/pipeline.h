// Running passes through the stages of a model, one card after another.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_PIPELINE_H_
#define HALYARD_SAMPLES_LLM_ENGINE_PIPELINE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "samples/llm/engine/stage.h"
#include "samples/llm/kernels/interface.h"

namespace halyard::llm {

// Queues the passes of one sequence. Semaphores order the cards among themselves, so the host takes
// no part, and an earlier card starts on the next chunk while a later one works on this.
//
// After a `Decode`, what is next put on the first stage's queue follows all the work so far.
class Pipeline {
 public:
  explicit Pipeline(std::span<const Stage> stages) : stages_(stages), done_(stages.size()) {}

  // Blocks only while every card has a chunk in hand and another is waiting.
  absl::Status Prefill(Chunk chunk);

  // Gives the point at which the new token is in the last stage's `tokens()`.
  absl::StatusOr<Point> Decode();

 private:
  // Queues the current pass on one stage, and the copy of what it leaves for the next.
  absl::Status Run(size_t index, const CommandBuffer& commands, PlanValue Passes::* carry) const;

  std::span<const Stage> stages_;
  // For each stage, the passes that it has run and also handed on.
  std::vector<Semaphore> done_;
  uint64_t pass_ = 0;
};

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_PIPELINE_H_
