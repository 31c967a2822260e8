#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hal/plan/layout.h"
#include "halyard/memory_plan.h"
#include "halyard/messages.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal::plan {

struct Binding {
  // Returns the slot that the root of value `index` is bound to, or null.
  const SlotBinding* SlotOf(uint32_t index) const {
    const auto entry = externals.find(layout->graph->values[index].root);
    return entry != externals.end() ? std::get_if<SlotBinding>(&entry->second) : nullptr;
  }

  // Requires that the root of value `index` is not bound to a slot.
  absl::StatusOr<Buffer> BufferOf(uint32_t index) const {
    const Placement placement = layout->Locate(index);
    const Buffer& whole = placement.allocation
                              ? allocations[*placement.allocation]
                              : std::get<Buffer>(externals.at(layout->graph->values[index].root));
    return whole.Slice(placement.offset_bytes, placement.size_bytes);
  }

  std::shared_ptr<const Layout> layout;
  std::vector<Buffer> allocations;
  absl::flat_hash_map<uint32_t, std::variant<Buffer, SlotBinding>> externals;  // By value index.
};

namespace {

absl::Status CheckFit(const Value& value, const BufferBinding& binding) {
  const Buffer& buffer = binding.buffer;
  HALYARD_RETURN_IF_ERROR(buffer.Slice(0, value.size_bytes).status());
  if (value.size_bytes == 0 || buffer.alignment_bytes() >= value.alignment_bytes) {
    return absl::OkStatus();
  }
  return internal::Invalid("the buffer lacks an alignment of ", value.alignment_bytes, " bytes");
}

absl::Status CheckFit(const Value& value, const SlotBinding& binding) {
  if (binding.slot >= kMaxSlots) {
    return internal::OutOfRange("slot ", binding.slot, " is past the last, ", kMaxSlots - 1);
  }
  if (binding.offset_bytes > kMaxPlanBytes - value.size_bytes) {
    return internal::OutOfRange("the offset ", binding.offset_bytes, " overflows");
  }
  return absl::OkStatus();
}

template <typename Entry, typename Target>
absl::Status BindExternal(Binding& binding, const Entry& entry, const Target& target) {
  const auto& [names, values] = *binding.layout->graph;
  HALYARD_ASSIGN_OR_RETURN(const uint32_t index, binding.layout->IndexOf(entry.external));
  if (values[index].kind != Kind::kExternal) {
    return internal::Invalid("the value ", names.Quote(index), " is bound, but is not external");
  }
  if (const absl::Status fit = CheckFit(values[index], entry); !fit.ok()) {
    return internal::Within(fit, "cannot bind the value ", names.Quote(index));
  }
  if (binding.externals.try_emplace(index, target).second) return absl::OkStatus();
  return internal::Invalid("the value ", names.Quote(index), " is bound twice");
}

absl::Status BindExternals(Binding& binding, const BindOptions& options) {
  for (const BufferBinding& entry : options.buffers) {
    HALYARD_RETURN_IF_ERROR(BindExternal(binding, entry, entry.buffer));
  }
  for (const SlotBinding& entry : options.slots) {
    HALYARD_RETURN_IF_ERROR(BindExternal(binding, entry, entry));
  }
  const auto& [names, values] = *binding.layout->graph;
  for (uint32_t index = 0; index < values.size(); ++index) {
    if (values[index].kind == Kind::kExternal && !binding.externals.contains(index)) {
      return internal::Invalid("the value ", names.Quote(index), " is external, but is not bound");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Buffer> AllocateAligned(const Device& device, const Allocation& allocation,
                                       const AllocateOptions& options) {
  HALYARD_ASSIGN_OR_RETURN(Buffer rest, device.Allocate(allocation.padded_bytes(), options));
  // Each step at least doubles the alignment. `Buffer::address` is avoided, since a capture or the
  // race checker would conclude from it that kernels use the buffer through raw addresses.
  while (allocation.size_bytes != 0 && rest.alignment_bytes() < allocation.alignment_bytes) {
    HALYARD_ASSIGN_OR_RETURN(rest, rest.Slice(rest.alignment_bytes()));
  }
  return rest.Slice(0, allocation.size_bytes);
}

absl::Status AllocateAll(Binding& binding, const Device& device, const AllocateOptions& options) {
  for (const Allocation& allocation : binding.layout->allocations) {
    absl::StatusOr<Buffer> buffer = AllocateAligned(device, allocation, options);
    if (!buffer.ok()) {
      return internal::Within(buffer.status(), "cannot allocate the value ",
                              binding.layout->graph->names.Quote(allocation.largest_value),
                              " and the ", allocation.value_count - 1, " packed with it");
    }
    binding.allocations.push_back(*std::move(buffer));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal::plan

absl::StatusOr<BoundPlan> MemoryPlan::Bind(const Device& device, const BindOptions& options) const {
  if (!layout_) return internal::Invalid("the MemoryPlan handle is empty");
  auto binding = std::make_shared<internal::plan::Binding>();
  binding->layout = layout_;
  HALYARD_RETURN_IF_ERROR(internal::plan::BindExternals(*binding, options));

  // The limit is 0 if the affinity selects no device, which the allocation then reports.
  const uint64_t limit_bytes = device.info(options.allocate.affinity).limits.max_allocation_bytes;
  const auto too_large = [limit_bytes](const internal::plan::Allocation& allocation) {
    return allocation.padded_bytes() > limit_bytes;
  };
  if (limit_bytes > 0 && std::ranges::any_of(layout_->allocations, too_large)) {
    HALYARD_ASSIGN_OR_RETURN(binding->layout, LayOut(layout_->graph, limit_bytes));
  }
  HALYARD_RETURN_IF_ERROR(internal::plan::AllocateAll(*binding, device, options.allocate));
  BoundPlan bound;
  bound.binding_ = std::move(binding);
  return bound;
}

Ref BoundPlan::operator[](PlanValue value) const {
  if (!binding_) return buffer(value);
  const absl::StatusOr<uint32_t> index = binding_->layout->IndexOf(value);
  if (!index.ok()) return absl::StatusOr<Buffer>(index.status());

  const std::vector<internal::plan::Value>& values = binding_->layout->graph->values;
  const internal::plan::Value& range = values[*index];
  const SlotBinding* slot = binding_->SlotOf(*index);
  const Ref ref = slot != nullptr
                      ? Slot(slot->slot, slot->offset_bytes + range.offset_bytes, range.size_bytes)
                      : Ref(binding_->BufferOf(*index));
  return values[range.root].read_only ? ReadOnly(ref) : ref;
}

absl::StatusOr<Buffer> BoundPlan::buffer(PlanValue value) const {
  if (!binding_) return internal::Invalid("the BoundPlan handle is empty");
  HALYARD_ASSIGN_OR_RETURN(const uint32_t index, binding_->layout->IndexOf(value));
  if (const SlotBinding* slot = binding_->SlotOf(index)) {
    return internal::Error(absl::StatusCode::kFailedPrecondition, "the value ",
                           binding_->layout->graph->names.Quote(index), " is in slot ", slot->slot,
                           ", so it has no buffer");
  }
  return binding_->BufferOf(index);
}

MemoryPlan BoundPlan::plan() const {
  MemoryPlan plan;
  if (binding_) plan.layout_ = binding_->layout;
  return plan;
}

}  // namespace halyard
