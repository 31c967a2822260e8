#include "hal/plan/layout.h"

#include <algorithm>
#include <utility>

#include "halyard/messages.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal::plan {
namespace {

// The values of one kind, which are packed together.
struct Group {
  Kind kind;
  std::vector<uint32_t> indices = {};
  std::vector<Block> blocks = {};
};

Group GroupOf(const Graph& graph, Kind kind) {
  Group group = {kind};
  const size_t count = std::ranges::count(graph.values, kind, &Value::kind);
  group.indices.reserve(count);
  group.blocks.reserve(count);
  for (uint32_t index = 0; index < graph.values.size(); ++index) {
    const Value& value = graph.values[index];
    if (value.kind != kind) continue;
    group.indices.push_back(index);
    group.blocks.push_back({.size_bytes = value.size_bytes,
                            .alignment_bytes = value.alignment_bytes,
                            .first = static_cast<uint32_t>(value.defined),
                            .last = static_cast<uint32_t>(value.live_until)});
  }
  return group;
}

// Returns the bytes of an allocation that are left for `group`, once its start is aligned for all.
absl::StatusOr<uint64_t> Capacity(const Names& names, const Group& group, uint64_t limit_bytes) {
  uint64_t padding_bytes = 0;
  for (size_t i = 0; i < group.blocks.size(); ++i) {
    const Block& block = group.blocks[i];
    if (block.alignment_bytes <= kAllocationAlignment + padding_bytes) continue;
    padding_bytes = block.alignment_bytes - kAllocationAlignment;
    if (padding_bytes > limit_bytes) {
      return internal::OutOfRange("the value ", names.Quote(group.indices[i]),
                                  " has an alignment of ", block.alignment_bytes,
                                  " bytes, but the largest allocation has ", limit_bytes);
    }
  }
  const uint64_t capacity_bytes = limit_bytes - padding_bytes;
  for (size_t i = 0; i < group.blocks.size(); ++i) {
    if (group.blocks[i].size_bytes <= capacity_bytes) continue;
    return internal::OutOfRange("the value ", names.Quote(group.indices[i]), " has ",
                                group.blocks[i].size_bytes,
                                " bytes, but the largest allocation has ", capacity_bytes,
                                padding_bytes > 0 ? " once it is aligned" : "");
  }
  return capacity_bytes;
}

// Appends the allocations that `locations` need to `layout`, and returns their total size.
uint64_t AddAllocations(Layout& layout, const Group& group,
                        const std::vector<Location>& locations) {
  const auto first = static_cast<uint32_t>(layout.allocations.size());
  for (size_t i = 0; i < locations.size(); ++i) {
    const Block& block = group.blocks[i];
    const Location location = {first + locations[i].allocation, locations[i].offset_bytes};
    layout.locations[group.indices[i]] = location;
    if (location.allocation >= layout.allocations.size()) {
      layout.allocations.resize(location.allocation + 1, {.kind = group.kind});
    }
    Allocation& allocation = layout.allocations[location.allocation];
    allocation.size_bytes =
        std::max(allocation.size_bytes, location.offset_bytes + block.size_bytes);
    allocation.alignment_bytes = std::max(allocation.alignment_bytes, block.alignment_bytes);
    if (++allocation.value_count == 1 ||
        block.size_bytes > layout.graph->values[allocation.largest_value].size_bytes) {
      allocation.largest_value = group.indices[i];
    }
  }
  uint64_t total_bytes = 0;
  for (size_t i = first; i < layout.allocations.size(); ++i) {
    total_bytes += layout.allocations[i].padded_bytes();
  }
  return total_bytes;
}

}  // namespace

absl::StatusOr<uint32_t> Layout::IndexOf(PlanValue value) const {
  if (const std::optional<uint32_t> index = graph->names.Index(value)) return *index;
  return internal::Invalid("the value is empty, from another planner, or newer than the plan");
}

Placement Layout::Locate(uint32_t index) const {
  const Value& value = graph->values[index];
  Placement placement = {.root = graph->names.Handle(value.root),
                         .offset_bytes = value.offset_bytes,
                         .size_bytes = value.size_bytes};
  if (graph->values[value.root].kind != Kind::kExternal) {
    placement.allocation = locations[value.root].allocation;
    placement.offset_bytes += locations[value.root].offset_bytes;
  }
  return placement;
}

absl::StatusOr<std::shared_ptr<const Layout>> LayOut(std::shared_ptr<const Graph> graph,
                                                     uint64_t max_allocation_bytes) {
  const Group constants = GroupOf(*graph, Kind::kConstant);
  const Group transients = GroupOf(*graph, Kind::kTransient);
  HALYARD_ASSIGN_OR_RETURN(const uint64_t constant_capacity,
                           Capacity(graph->names, constants, max_allocation_bytes));
  HALYARD_ASSIGN_OR_RETURN(const uint64_t transient_capacity,
                           Capacity(graph->names, transients, max_allocation_bytes));
  const Packing packing = PackSharing(transients.blocks, transient_capacity);

  auto layout = std::make_shared<Layout>();
  layout->locations.resize(graph->values.size());
  layout->graph = std::move(graph);
  PlanSummary& summary = layout->summary;
  summary.constant_bytes =
      AddAllocations(*layout, constants, PackInOrder(constants.blocks, constant_capacity));
  summary.transient_bytes = AddAllocations(*layout, transients, packing.locations);
  summary.peak_live_bytes = packing.peak_live_bytes;
  summary.allocation_count = static_cast<uint32_t>(layout->allocations.size());
  return layout;
}

}  // namespace internal::plan

PlanSummary MemoryPlan::summary() const { return layout_ ? layout_->summary : PlanSummary(); }

absl::StatusOr<Placement> MemoryPlan::Locate(PlanValue value) const {
  if (!layout_) return internal::Invalid("the MemoryPlan handle is empty");
  HALYARD_ASSIGN_OR_RETURN(const uint32_t index, layout_->IndexOf(value));
  return layout_->Locate(index);
}

}  // namespace halyard
