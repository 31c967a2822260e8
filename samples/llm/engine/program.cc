#include "samples/llm/engine/program.h"

#include <utility>

namespace halyard::llm {

absl::StatusOr<CommandBuffer> Program::Record(Recorder recorder, const Executable& kernels,
                                              const BoundPlan& memory, const Shape& shape,
                                              std::optional<Chunk> chunk) const {
  std::vector<Argument> arguments;
  for (const Step& step : steps) {
    Extent workgroups = step.workgroups;
    arguments = {Bytes(shape)};
    if (chunk) {
      workgroups.y = DivideRoundingUp(chunk->count, kPanel);
      arguments.push_back(Bytes(*chunk));
    }
    for (const auto& operand : step.operands) {
      const PlanValue* value = std::get_if<PlanValue>(&operand);
      arguments.push_back(value != nullptr ? memory[*value] : std::get<Argument>(operand));
    }
    HALYARD_ASSIGN_OR_RETURN(const Kernel kernel, kernels.FindKernel(step.kernel));
    recorder.Dispatch(kernel, {.workgroups = workgroups}, arguments);
  }
  return recorder.Finish();
}

PlanValue ProgramBuilder::State(std::string_view name, uint64_t size_bytes) {
  const PlanValue value = planner_.Transient(name, size_bytes, /*step=*/0);
  planner_.Use(kAfterLastStep, {value});
  return value;
}

PlanValue ProgramBuilder::Temporary(std::string_view name, uint64_t count) {
  return planner_.Transient(name, count * sizeof(float), next_step_);
}

PlanValue ProgramBuilder::InPlace(std::string_view name, PlanValue operand) {
  return planner_.Tie(name, operand, next_step_);
}

void ProgramBuilder::Add(Step step) {
  for (const auto& operand : step.operands) {
    if (const PlanValue* value = std::get_if<PlanValue>(&operand))
      planner_.Use(next_step_, {*value});
  }
  program_.steps.push_back(std::move(step));
  ++next_step_;
}

Program ProgramBuilder::Finish() { return std::exchange(program_, {}); }

}  // namespace halyard::llm
