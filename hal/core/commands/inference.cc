#include "hal/core/commands/inference.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "hal/core/commands/binding_table.h"
#include "hal/core/memory/storage.h"

namespace halyard::internal {
namespace {

// A barrier stands once the commands since the last one name this many separate ranges. That bounds
// the time for each command, and no device runs so many together.
constexpr size_t kMaxRangesBetweenBarriers = 8192;

// Returns the storage that `access` names directly, or null if the user's table gives it.
const Storage* NamedStorage(const MemoryAccess& access, const Slots& slots) {
  return access.storage != nullptr ? access.storage : slots.all()[access.slot].storage.get();
}

uint64_t EndOf(const MemoryAccess& access) {
  return access.size_bytes == kToEnd ? kToEnd : access.offset_bytes + access.size_bytes;
}

// A kernel does not say which globals it uses, so an access to one counts for all of them.
Region RegionOf(const Storage& storage, const MemoryAccess& access) {
  return storage.all_globals != nullptr ? storage.all_globals->RegionAt(0, 1)
                                        : storage.RegionAt(access.offset_bytes, access.size_bytes);
}

Region RegionOf(const MemoryAccess& access, const Slots& slots) {
  if (const Storage* storage = NamedStorage(access, slots)) return RegionOf(*storage, access);
  // No object has an odd address, so the slot's space is no storage's and no device's.
  return {.space = reinterpret_cast<const void*>(2 * uintptr_t{access.slot} + 1),
          .address = access.offset_bytes,
          .size_bytes = EndOf(access) - access.offset_bytes};
}

}  // namespace

void BarrierInference::Add(driver::CommandList& list, std::span<const MemoryAccess> accesses,
                           const Slots& slots, bool keeps_barriers) {
  const auto conflicts = [&](const MemoryAccess& access) {
    return since_barrier_.ConflictsWith(RegionOf(access, slots), access.writes());
  };
  if (std::exchange(last_keeps_barriers_, keeps_barriers) || keeps_barriers ||
      since_barrier_.size() >= kMaxRangesBetweenBarriers ||
      std::ranges::any_of(accesses, conflicts)) {
    since_barrier_.Clear();
  } else if (std::exchange(list.commands.back().barrier, false)) {
    dropped_.push_back(list.commands.size() - 1);
  }
  for (const MemoryAccess& access : accesses) {
    since_barrier_.Add(RegionOf(access, slots), access.writes());
  }
}

void BarrierInference::Finish(std::span<const MemoryAccess> accesses, const Slots& slots) {
  if (dropped_.empty() || slots.table_size() == 0) return;
  std::vector<std::pair<Region, bool>> named;
  of_slots_.resize(slots.all().size());
  for (const MemoryAccess& access : accesses) {
    if (const Storage* storage = NamedStorage(access, slots)) {
      named.emplace_back(RegionOf(*storage, access), access.writes());
      continue;
    }
    MemoryAccess& span = of_slots_[access.slot];
    if (span.size_bytes == 0) span = access;
    const uint64_t end = std::max(EndOf(span), EndOf(access));
    span.offset_bytes = std::min(span.offset_bytes, access.offset_bytes);
    span.size_bytes = end == kToEnd ? kToEnd : end - span.offset_bytes;
    span.mode = std::max(span.mode, access.mode);
  }
  std::erase_if(of_slots_, [](const MemoryAccess& span) { return span.size_bytes == 0; });
  // Adding ranges in sorted order rarely has to move others.
  std::ranges::sort(named, {}, [](const auto& each) {
    return std::tuple(reinterpret_cast<uintptr_t>(each.first.space), each.first.address);
  });
  for (const auto& [region, writes] : named) of_buffers_.Add(region, writes);
}

bool BarrierInference::AreAliased(const BindingTable& bindings, AccessSet& scratch) const {
  scratch.Clear();
  for (const MemoryAccess& span : of_slots_) {
    const MemoryAccess bound = bindings.Resolve(span);
    if (bound.size_bytes == 0) continue;
    const Region region = RegionOf(*bound.storage, bound);
    if (of_buffers_.ConflictsWith(region, bound.writes()) ||
        scratch.ConflictsWith(region, bound.writes())) {
      return true;
    }
    scratch.Add(region, bound.writes());
  }
  return false;
}

driver::CommandList BarrierInference::WithAllBarriers(driver::CommandList list) const {
  for (const size_t position : dropped_) list.commands[position].barrier = true;
  return list;
}

}  // namespace halyard::internal
