#include "hal/core/scheduling/unreported.h"

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace halyard::internal {
namespace {

constexpr uint64_t kNoGroup = 0;

struct UnreportedList {
  struct Entry {
    Failure failure;
    uint64_t group;
  };

  std::vector<Entry> entries;  // The oldest first.
  size_t size_to_prune_at = 0;
};

// The list is null while empty, so that no static destructor is needed.
constinit UnreportedList* unreported HALYARD_SCHEDULED = nullptr;

// Drops the entries that can never be the oldest of their group: those that have been reported, and
// those behind one that no wait can report any more, since only the list has copies of it.
void Prune(UnreportedList& list) {
  absl::flat_hash_map<const void*, int64_t> listings;
  for (const auto& entry : list.entries) ++listings[entry.failure.identity()];
  absl::flat_hash_set<uint64_t> decided_groups;
  std::vector<UnreportedList::Entry> kept;
  for (auto& entry : list.entries) {
    const Failure& failure = entry.failure;
    if (failure.stage() != Failure::Stage::kUnreported || decided_groups.contains(entry.group)) {
      continue;
    }
    if (failure.copy_count() == listings[failure.identity()]) decided_groups.insert(entry.group);
    kept.push_back(std::move(entry));
  }
  list.entries = std::move(kept);
  list.size_to_prune_at = 2 * list.entries.size();
}

void PruneAndFreeIfEmpty() HALYARD_SCHEDULING {
  Prune(*unreported);
  if (unreported->entries.empty()) ForgetUnreported();
}

}  // namespace

void NoteUnreported(const Failure& failure, uint64_t group) {
  if (absl::IsCancelled(failure.status())) return;
  if (unreported == nullptr) unreported = new UnreportedList;
  unreported->entries.push_back({failure, group});
  if (unreported->entries.size() >= unreported->size_to_prune_at) PruneAndFreeIfEmpty();
}

absl::Status TakeUnreported(std::optional<uint64_t> group) {
  absl::Status oldest;
  if (unreported == nullptr) return oldest;
  for (const auto& [failure, its_group] : unreported->entries) {
    if (its_group == group.value_or(its_group) && failure.stage() == Failure::Stage::kUnreported) {
      oldest.Update(failure.Report());
    }
  }
  PruneAndFreeIfEmpty();
  return oldest;
}

void OrphanUnreported(uint64_t group) {
  if (unreported == nullptr) return;
  for (auto& entry : unreported->entries) {
    if (entry.group == group) entry.group = kNoGroup;
  }
  PruneAndFreeIfEmpty();
}

void ForgetUnreported() { delete std::exchange(unreported, nullptr); }

}  // namespace halyard::internal
