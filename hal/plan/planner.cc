#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "hal/plan/graph.h"
#include "hal/plan/layout.h"
#include "halyard/memory_plan.h"
#include "halyard/messages.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal::plan {

// Finds values by name. Its entries are small and hold no text, so that it stays in the cache, and
// grows without looking at the names.
struct NameIndex {
  struct Entry {
    uint32_t hash;
    uint32_t index;
  };
  struct Query {
    uint32_t hash;
    std::string_view name;
    const Names& names;
  };
  struct Hash {
    using is_transparent = void;
    size_t operator()(const auto& key) const { return absl::HashOf(key.hash); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Entry a, Entry b) const { return a.index == b.index; }
    bool operator()(Entry entry, const Query& query) const {
      return entry.hash == query.hash && query.names[entry.index] == query.name;
    }
  };

  // Returns the index of `name`, after adding it as `new_index` if it is new.
  uint32_t FindOrAdd(const Names& names, std::string_view name, uint32_t new_index) {
    const auto hash = static_cast<uint32_t>(absl::HashOf(name));
    const auto add = [&](const auto& construct) { construct(Entry{hash, new_index}); };
    return entries.lazy_emplace(Query{hash, name, names}, add)->index;
  }

  absl::flat_hash_set<Entry, Hash, Equal> entries;
};

struct Declarations {
  uint32_t Find(std::string_view name) {
    const auto count = static_cast<uint32_t>(values.size());
    const uint32_t index = by_name.FindOrAdd(names, name, count);
    if (index == count) {
      names.Add(name);
      values.emplace_back();
    }
    return index;
  }

  PlanValue Declare(std::string_view name, Value declared) {
    const uint32_t index = Find(name);
    Value& value = values[index];
    if (value.kind != Kind::kUndeclared) {
      status.Update(internal::Invalid("the value ", names.Quote(index), " is declared twice"));
    }
    declared.first_use = value.first_use;
    declared.last_use = value.last_use;
    value = declared;
    return names.Handle(index);
  }

  PlanValue DeclareAlias(std::string_view name, PlanValue source, Value declared) {
    if (const std::optional<uint32_t> index = names.Index(source)) {
      declared.source = *index;
    } else {
      status.Update(internal::Invalid("the source of the value ", names.Quote(Find(name)),
                                      " is empty or from another planner"));
    }
    return Declare(name, declared);
  }

  Names names;
  std::deque<Value> values;  // Grows without copying.
  NameIndex by_name;
  absl::Status status;
};

}  // namespace internal::plan

using internal::plan::Kind;

MemoryPlanner::MemoryPlanner() = default;
MemoryPlanner::MemoryPlanner(MemoryPlanner&&) noexcept = default;
MemoryPlanner& MemoryPlanner::operator=(MemoryPlanner&&) noexcept = default;
MemoryPlanner::~MemoryPlanner() = default;

// The state is created on first use, so that a moved-from planner is simply an empty one.
internal::plan::Declarations& MemoryPlanner::declarations() {
  if (!declarations_) declarations_ = std::make_unique<internal::plan::Declarations>();
  return *declarations_;
}

PlanValue MemoryPlanner::Named(std::string_view name) {
  const uint32_t index = declarations().Find(name);
  return declarations().names.Handle(index);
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
  internal::plan::Declarations& declared = declarations();
  for (size_t position = 0; position < values.size(); ++position) {
    const std::optional<uint32_t> index = declared.names.Index(values[position]);
    if (!index) {
      declared.status.Update(internal::Invalid("value ", position, " of a use at step ", step,
                                               " is empty or from another planner"));
      return;
    }
    internal::plan::Value& value = declared.values[*index];
    value.first_use = std::min<int64_t>(value.first_use, step);
    value.last_use = std::max<int64_t>(value.last_use, step);
  }
}

absl::StatusOr<MemoryPlan> MemoryPlanner::Plan(const PlanOptions& options) const {
  auto graph = std::make_shared<internal::plan::Graph>();
  if (declarations_) {
    HALYARD_RETURN_IF_ERROR(declarations_->status);
    graph->names = declarations_->names;
    graph->values.assign(declarations_->values.begin(), declarations_->values.end());
  }
  HALYARD_RETURN_IF_ERROR(Resolve(*graph));
  HALYARD_RETURN_IF_ERROR(CheckOverwrites(*graph));
  MemoryPlan plan;
  HALYARD_ASSIGN_OR_RETURN(plan.layout_, LayOut(std::move(graph), options.max_allocation_bytes));
  return plan;
}

}  // namespace halyard
