#include "hal/layers/check/summary.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <tuple>
#include <variant>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "hal/core/commands/command_buffer_state.h"
#include "hal/layers/check/report.h"
#include "halyard/status_macros.h"

namespace halyard::internal::check {
namespace {

using Usages = absl::InlinedVector<Usage, 16>;

uint64_t EndOf(uint64_t offset_bytes, uint64_t size_bytes) {
  return size_bytes == kToEnd ? kToEnd : offset_bytes + size_bytes;
}

Usage UsageOf(const RegionAccess& access, size_t index) {
  return {reinterpret_cast<uintptr_t>(access.region->shadow), access.region->InShadow(access.range),
          access.action.position, IsExclusive(access.action.mode), static_cast<uint32_t>(index)};
}

}  // namespace

Summary::Summary(const CommandBufferState& commands) : commands_(commands) {
  if (!commands.label.empty()) labels_ = std::make_shared<Labels>(Labels{commands.label, {}});
}

// Refuses a conflict among the commands of a group. The core itself checks a copy's two sides.
absl::Status Summary::CheckTogether(std::span<const RegionAccess> accesses) const {
  Usages usages;
  for (size_t i = 0; i < accesses.size(); ++i) usages.push_back(UsageOf(accesses[i], i));
  const std::optional<Overlap> overlap = FindOverlap(usages);
  if (!overlap) return absl::OkStatus();
  const RegionAccess& second = accesses[overlap->second];
  return OverlapError(accesses[overlap->first].action, second.action,
                      DescribeBytes(*second.region, overlap->range), labels_.get());
}

Summary::Place Summary::PlaceOf(const MemoryAccess& access) const {
  if (access.storage != nullptr) return {access.storage, 0, access.offset_bytes, access.size_bytes};
  const SlotNeeds& slot = commands_.recording.slots().all()[access.slot];
  return {slot.storage.get(), slot.table_index, access.offset_bytes, access.size_bytes};
}

inline bool Summary::IsRecent(const Place& place, Mode mode) {
  const uint64_t hash = reinterpret_cast<uintptr_t>(place.storage) + place.offset_bytes +
                        uint64_t{8} * place.slot + static_cast<uint64_t>(mode);
  return !recent_.Insert({place, mode}, hash);
}

void Summary::AddAccesses(const char* name) {
  const std::span<const MemoryAccess> accesses = commands_.recording.accesses();
  const bool may_be_grouped = in_group_ || commands_.recording.inference() != nullptr;
  for (; seen_accesses_ < accesses.size(); ++seen_accesses_) {
    const MemoryAccess& access = accesses[seen_accesses_];
    Use use = {PlaceOf(access), {name, position_, ModeOf(access)}, std::nullopt};
    if (access.is_sized_by_source) {
      use.sized_by = PlaceOf(accesses[seen_accesses_ - 1]);
      use.place.size_bytes = kToEnd;
    }
    if (use.sized_by || !IsRecent(use.place, use.action.mode)) uses_.push_back(use);
    if (may_be_grouped) grouped_.push_back(use);
  }
}

absl::Status Summary::Add(const call::Record& record) {
  const std::vector<driver::Command>& commands = commands_.recording.list().commands;
  if (in_group_ != commands_.recording.in_group()) {
    HALYARD_RETURN_IF_ERROR(EndGroup());
    in_group_ = !in_group_;
  } else if (std::exchange(seen_commands_, commands.size()) != commands.size()) {
    if (commands.back().barrier) HALYARD_RETURN_IF_ERROR(EndGroup());
    const auto* dispatch = std::get_if<call::Dispatch>(&record.command);
    AddAccesses(dispatch != nullptr ? state_.NameOf(dispatch->kernel) : NameOf(commands.back()));
    if (dispatch != nullptr && !dispatch->launch.label.empty()) {
      if (!labels_) labels_ = std::make_shared<Labels>();
      labels_->of_dispatches[position_] = dispatch->launch.label;
    }
  }
  ++position_;
  return absl::OkStatus();
}

absl::Status Summary::Finish() {
  HALYARD_RETURN_IF_ERROR(EndGroup());
  if (!commands_.one_shot) PrepareForReplay();
  return absl::OkStatus();
}

absl::Status Summary::EndGroup() {
  const size_t start = groups_.empty() ? 0 : groups_.back().end;
  if (start == grouped_.size()) return absl::OkStatus();
  const std::span<const Use> group = std::span(grouped_).subspan(start);
  HALYARD_RETURN_IF_ERROR(CheckUnbound(group));
  if (std::ranges::all_of(group, [](const Use& use) { return use.place.storage != nullptr; })) {
    grouped_.resize(start);
    return absl::OkStatus();
  }
  groups_.push_back({grouped_.size(), /*is_inferred=*/!in_group_});
  for (const Use& use : group) {
    has_open_copy_ |= use.sized_by.has_value();
    const Place& place = use.place;
    Use& span = spans_.try_emplace({place.storage, place.slot}, use).first->second;
    const uint64_t end = std::max(EndOf(place.offset_bytes, place.size_bytes),
                                  EndOf(span.place.offset_bytes, span.place.size_bytes));
    span.place.offset_bytes = std::min(span.place.offset_bytes, place.offset_bytes);
    span.place.size_bytes = end == kToEnd ? kToEnd : end - span.place.offset_bytes;
    if (IsExclusive(use.action.mode)) span.action.mode = Mode::kWrite;
  }
  return absl::OkStatus();
}

absl::Status Summary::CheckUnbound(std::span<const Use> group) const {
  Usages usages;
  for (uint32_t i = 0; i < group.size(); ++i) {
    const auto& [place, action, sized_by] = group[i];
    // The size of such a copy depends on the binding, so it is checked at execution.
    if (sized_by || (place.size_bytes == kToEnd && action.mode == Mode::kRead)) continue;
    const ByteRange range = {place.offset_bytes, EndOf(place.offset_bytes, place.size_bytes)};
    if (place.storage != nullptr) {
      usages.push_back(UsageOf({&state_.RegionOf(*place.storage), range, action}, i));
    } else {
      // A slot gets an odd `space`, which cannot equal the address of a shadow.
      usages.push_back(
          {2 * uintptr_t{place.slot} + 1, range, action.position, IsExclusive(action.mode), i});
    }
  }
  const std::optional<Overlap> overlap = FindOverlap(usages);
  if (!overlap) return absl::OkStatus();
  const Use& second = group[overlap->second];
  return OverlapError(group[overlap->first].action, second.action,
                      second.place.storage != nullptr
                          ? DescribeBytes(state_.RegionOf(*second.place.storage), overlap->range)
                          : DescribeBytes(absl::StrCat("slot ", second.place.slot), overlap->range),
                      labels_.get());
}

void Summary::PrepareForReplay() {
  absl::flat_hash_set<std::tuple<Storage*, uint32_t, uint64_t, uint64_t, Mode>> known;
  std::erase_if(uses_, [&known](const Use& use) {
    const auto& [storage, slot, offset_bytes, size_bytes] = use.place;
    return !use.sized_by &&
           !known.emplace(storage, slot, offset_bytes, size_bytes, use.action.mode).second;
  });

  static constinit std::atomic<uint64_t> last_id = 0;
  id_ = ++last_id;
  for (const Use& use : uses_) {
    if (use.place.storage == nullptr || use.sized_by) {
      bound_uses_.push_back(use);
      continue;
    }
    Shadow* shadow = state_.RegionOf(*use.place.storage).shadow;
    std::vector<RegionAccess>& accesses = fixed_accesses_[shadow];
    if (accesses.empty()) shadows_.push_back(shadow);
    Append(use, {}, accesses);
  }
}

void Summary::Append(const Use& use, absl::Span<const Ref> table,
                     std::vector<RegionAccess>& accesses) const {
  Place place = use.place;
  Action action = use.action;
  if (place.size_bytes == kToEnd) {
    const Place& sizer = use.sized_by ? *use.sized_by : place;
    const uint64_t bound_bytes = Access::buffer(table[sizer.slot]).size_bytes();
    place.size_bytes = bound_bytes - std::min(bound_bytes, sizer.offset_bytes);
  }
  if (place.storage == nullptr) {
    const Ref& binding = table[place.slot];
    place.storage = Access::state(Access::buffer(binding)).get();
    place.offset_bytes += Access::buffer(binding).offset_bytes();
    if (IsReadOnly(binding) && action.mode == Mode::kMayWrite) action.mode = Mode::kMayRead;
  }
  if (place.storage == nullptr || place.size_bytes == 0) return;
  accesses.push_back({&state_.RegionOf(*place.storage),
                      {place.offset_bytes, place.offset_bytes + place.size_bytes},
                      action});
}

bool Summary::BindingsMayCollide(absl::Span<const Ref> table) const {
  if (has_open_copy_) return true;
  std::vector<RegionAccess> accesses;
  accesses.reserve(spans_.size());
  for (const auto& [key, span] : spans_) Append(span, table, accesses);
  Usages usages;
  for (size_t i = 0; i < accesses.size(); ++i) {
    usages.push_back(UsageOf(accesses[i], i));
    usages.back().owner = i;
  }
  return FindOverlap(usages).has_value();
}

absl::Status Summary::Resolve(absl::Span<const Ref> table, bool has_all_barriers, bool immediate,
                              Footprint& footprint) const {
  footprint.labels = labels_;
  std::vector<RegionAccess>& accesses = footprint.accesses;
  if (!groups_.empty() && BindingsMayCollide(table)) {
    size_t next = 0;
    for (const auto& [end, is_inferred] : groups_) {
      for (; next < end; ++next) Append(grouped_[next], table, accesses);
      if (!is_inferred || !has_all_barriers) HALYARD_RETURN_IF_ERROR(CheckTogether(accesses));
      accesses.clear();
    }
  }
  if (!shadows_.empty()) {
    for (const Use& use : bound_uses_) Append(use, table, accesses);
    const auto is_fixed_too = [this](const RegionAccess& access) {
      return fixed_accesses_.contains(access.region->shadow);
    };
    if (std::ranges::none_of(accesses, is_fixed_too)) {
      for (const Shadow* shadow : shadows_) {
        if (immediate && shadow->IsInRun(id_, footprint.epoch.queue_id)) continue;
        const std::vector<RegionAccess>& fixed = fixed_accesses_.at(shadow);
        accesses.insert(accesses.end(), fixed.begin(), fixed.end());
      }
      footprint.commands_id = id_;
      footprint.runs = shadows_;
      return absl::OkStatus();
    }
    accesses.clear();
  }
  for (const Use& use : uses_) Append(use, table, accesses);
  return absl::OkStatus();
}

}  // namespace halyard::internal::check
