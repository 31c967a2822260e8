#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "hal/src/plan/graph.h"
#include "hal/src/plan/layout.h"
#include "halyard/driver/errors.h"
#include "halyard/memory_plan.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal::plan {

struct Declarations {
  uint32_t Find(std::string_view name) {
    const auto [entry, added] = indices.try_emplace(std::string(name), graph.values.size());
    if (added) {
      graph.names.Add(name);
      graph.values.emplace_back();
    }
    return entry->second;
  }

  PlanValue Declare(std::string_view name, Value declared) {
    const uint32_t index = Find(name);
    Value& value = graph.values[index];
    if (value.kind != Kind::kUndeclared) {
      status.Update(driver::Invalid("the value ", graph.names.Quote(index), " is declared twice"));
    }
    declared.first_use = value.first_use;
    declared.last_use = value.last_use;
    value = declared;
    return graph.names.Handle(index);
  }

  PlanValue DeclareAlias(std::string_view name, PlanValue source, Value declared) {
    if (const std::optional<uint32_t> index = graph.names.Index(source)) {
      declared.source = *index;
    } else {
      status.Update(driver::Invalid("the source of the value ", graph.names.Quote(Find(name)),
                                    " is empty or from another planner"));
    }
    return Declare(name, declared);
  }

  Graph graph;
  absl::flat_hash_map<std::string, uint32_t> indices;
  absl::Status status;
};

}  // namespace internal::plan

using internal::plan::Kind;

MemoryPlanner::MemoryPlanner() = default;
MemoryPlanner::MemoryPlanner(MemoryPlanner&&) noexcept = default;
MemoryPlanner& MemoryPlanner::operator=(MemoryPlanner&&) noexcept = default;
MemoryPlanner::~MemoryPlanner() = default;

// Made on first use, so that a planner that was moved from is simply an empty one.
internal::plan::Declarations& MemoryPlanner::declarations() {
  if (!declarations_) declarations_ = std::make_unique<internal::plan::Declarations>();
  return *declarations_;
}

PlanValue MemoryPlanner::Named(std::string_view name) {
  const uint32_t index = declarations().Find(name);
  return declarations().graph.names.Handle(index);
}

PlanValue MemoryPlanner::Constant(std::string_view name, uint64_t size_bytes,
                                  const ValueOptions& options) {
  return declarations().Declare(name, {.kind = Kind::kConstant,
                                       .read_only = true,
                                       .size_bytes = size_bytes,
                                       .alignment_bytes = options.alignment_bytes});
}

PlanValue MemoryPlanner::Transient(std::string_view name, uint64_t size_bytes, uint32_t step,
                                   const ValueOptions& options) {
  return declarations().Declare(name, {.kind = Kind::kTransient,
                                       .size_bytes = size_bytes,
                                       .alignment_bytes = options.alignment_bytes,
                                       .defined = step});
}

PlanValue MemoryPlanner::External(std::string_view name, uint64_t size_bytes,
                                  const ExternalOptions& options) {
  return declarations().Declare(name, {.kind = Kind::kExternal,
                                       .read_only = options.read_only,
                                       .size_bytes = size_bytes,
                                       .alignment_bytes = options.alignment_bytes});
}

PlanValue MemoryPlanner::View(std::string_view name, PlanValue source, const ViewOptions& options) {
  return declarations().DeclareAlias(name, source,
                                     {.kind = Kind::kView,
                                      .offset_bytes = options.offset_bytes,
                                      .size_bytes = options.size_bytes,
                                      .alignment_bytes = options.alignment_bytes});
}

PlanValue MemoryPlanner::Tie(std::string_view name, PlanValue operand, uint32_t step,
                             const TieOptions& options) {
  return declarations().DeclareAlias(name, operand,
                                     {.kind = Kind::kTie,
                                      .read_only = !options.writes,
                                      .size_bytes = options.size_bytes,
                                      .defined = step});
}

void MemoryPlanner::Use(uint32_t step, absl::Span<const PlanValue> values) {
  internal::plan::Graph& graph = declarations().graph;
  for (size_t position = 0; position < values.size(); ++position) {
    const std::optional<uint32_t> index = graph.names.Index(values[position]);
    if (!index) {
      declarations().status.Update(driver::Invalid("value ", position, " of a use at step ", step,
                                                   " is empty or from another planner"));
      return;
    }
    internal::plan::Value& value = graph.values[*index];
    value.first_use = std::min<int64_t>(value.first_use, step);
    value.last_use = std::max<int64_t>(value.last_use, step);
  }
}

absl::StatusOr<MemoryPlan> MemoryPlanner::Plan(const PlanOptions& options) const {
  auto graph = std::make_shared<internal::plan::Graph>();
  if (declarations_) {
    HALYARD_RETURN_IF_ERROR(declarations_->status);
    *graph = declarations_->graph;
  }
  HALYARD_RETURN_IF_ERROR(Resolve(*graph));
  HALYARD_RETURN_IF_ERROR(CheckOverwrites(*graph));
  MemoryPlan plan;
  HALYARD_ASSIGN_OR_RETURN(plan.layout_, LayOut(std::move(graph), options.max_allocation_bytes));
  return plan;
}

}  // namespace halyard
