// A command buffer's accesses, gathered while it is recorded. Checking an execution takes time in
// proportion to the distinct ranges, not the commands, and a replay in proportion to the buffers.

#ifndef HAL_LAYERS_CHECK_SUMMARY_H_
#define HAL_LAYERS_CHECK_SUMMARY_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "hal/core/base/recent_set.h"
#include "hal/layers/check/overlap.h"
#include "hal/layers/check/race_detector.h"
#include "hal/layers/check/state.h"

namespace halyard::internal::check {

class Summary : public Attachment {
 public:
  explicit Summary(const CommandBufferState& commands);

  // Adds a command that the core has just recorded. At the end of a concurrent group, returns an
  // error for a conflict that exists whatever the bindings are.
  absl::Status Add(const call::Record& record);
  // Called after the last command, to check the last group.
  absl::Status Finish();

  // Checks the groups for conflicts under `table`, which the core has accepted. Then fills
  // `footprint` with the first access of each mode to each range, in command order. If `immediate`,
  // the footprint will be checked right away, and omits memory in which it continues a run. If
  // `has_all_barriers`, inferred groups are not checked.
  absl::Status Resolve(absl::Span<const Ref> table, bool has_all_barriers, bool immediate,
                       Footprint& footprint) const;

 private:
  // A range of `storage`, or of `slot` if that is null. A slot's size may be `kToEnd`.
  struct Place {
    friend bool operator==(const Place&, const Place&) = default;

    Storage* storage = nullptr;
    uint32_t slot = 0;
    uint64_t offset_bytes = 0;
    uint64_t size_bytes = 0;
  };

  struct Use {
    Place place;
    Action action;
    // For a copy of the rest of a slot, the source, which gives the destination its size.
    std::optional<Place> sized_by;
  };

  struct Recent {
    bool operator==(const Recent&) const = default;

    Place place;
    Mode mode = Mode::kRead;
  };

  // Commands with no barrier between them. Their uses end at index `end` of `grouped_`.
  struct Group {
    size_t end;
    bool is_inferred;
  };

  Place PlaceOf(const MemoryAccess& access) const;

  // Adds the accesses that the recording has gained.
  void AddAccesses(const char* name);
  // Returns true if the same use was added recently. A miss only adds a harmless duplicate.
  bool IsRecent(const Place& place, Mode mode);
  absl::Status EndGroup();
  // Removes duplicate uses and groups the rest by shadow, to make repeated executions cheaper.
  void PrepareForReplay();
  absl::Status CheckTogether(std::span<const RegionAccess> accesses) const;
  absl::Status CheckUnbound(std::span<const Use> group) const;

  void Append(const Use& use, absl::Span<const Ref> table,
              std::vector<RegionAccess>& accesses) const;
  bool BindingsMayCollide(absl::Span<const Ref> table) const;

  State& state_ = State::Get();
  const CommandBufferState& commands_;
  std::shared_ptr<Labels> labels_;  // Null if there are none.
  size_t seen_commands_ = 0;
  size_t seen_accesses_ = 0;
  uint32_t position_ = 0;
  bool in_group_ = false;  // Between `BeginConcurrent` and `EndConcurrent`.
  std::vector<Use> uses_;
  RecentSet<Recent> recent_;

  // For replays, `uses_` split into those that depend on the table, and the rest by shadow.
  uint64_t id_ = 0;
  std::vector<Use> bound_uses_;
  std::vector<Shadow*> shadows_;
  absl::flat_hash_map<const Shadow*, std::vector<RegionAccess>> fixed_accesses_;

  // The uses of the groups that name a slot, followed by those of the group being recorded.
  std::vector<Use> grouped_;
  std::vector<Group> groups_;
  // For each slot and storage in those groups, one use that spans all its uses. Unless a table
  // makes two spans overlap, the check of the groups at recording time still holds.
  absl::flat_hash_map<std::pair<Storage*, uint32_t>, Use> spans_;
  bool has_open_copy_ = false;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_SUMMARY_H_
