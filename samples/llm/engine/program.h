// Dispatches that are listed before their memory exists.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_PROGRAM_H_
#define HALYARD_SAMPLES_LLM_ENGINE_PROGRAM_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "halyard/memory_plan.h"
#include "samples/llm/kernels/interface.h"

namespace halyard::llm {

struct Step {
  std::string kernel;
  Extent workgroups = {1};
  // The arguments after those that all kernels of a program take.
  std::vector<std::variant<PlanValue, Argument>> operands = {};
};

// The steps of one pass, in order.
struct Program {
  // Each kernel is given `shape` first. Prefill's are also given `chunk`, and run on all its
  // panels.
  absl::StatusOr<CommandBuffer> Record(Recorder recorder, const Executable& kernels,
                                       const BoundPlan& memory, const Shape& shape,
                                       std::optional<Chunk> chunk = std::nullopt) const;

  std::vector<Step> steps;
};

// Lists programs one after another on the timeline of one plan, so that they share its memory.
// Adding a step tells the planner what it uses, so lifetimes cannot differ from what is recorded.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(MemoryPlanner& planner) : planner_(planner) {}

  // Memory that keeps its bytes from run to run, and that a queue may write between runs.
  PlanValue State(std::string_view name, uint64_t size_bytes);
  // Floats that the next step writes, and whose memory is free again after their last use.
  PlanValue Temporary(std::string_view name, uint64_t count);
  // What the next step makes of `operand` in place.
  PlanValue InPlace(std::string_view name, PlanValue operand);

  void Add(Step step);

  // Gives the steps that were added since the last call.
  Program Finish();

 private:
  MemoryPlanner& planner_;
  uint32_t next_step_ = 0;
  Program program_;
};

constexpr uint32_t DivideRoundingUp(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_PROGRAM_H_
