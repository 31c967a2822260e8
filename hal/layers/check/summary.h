// What a command buffer does to memory, gathered while it is recorded. Checking an execution takes
// time in proportion to the distinct ranges, and not to the commands; a replay, to the buffers.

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
#include "hal/layers/check/judge.h"
#include "hal/layers/check/overlap.h"
#include "hal/layers/check/state.h"

namespace halyard::internal::check {

class Summary : public Attachment {
 public:
  explicit Summary(const CommandBufferState& commands);

  // Follows the core's own recording of the command. The end of a group gives its conflict, if it
  // has one whatever is bound.
  absl::Status Add(const call::Record& record);
  // Follows the last command.
  absl::Status Finish();

  // For a table that the core has accepted: refuses a conflict within a group, or else
  // fills in the first action of each kind on each range, in the order of the commands. If the
  // footprint is to be judged at once, memory in which it continues a run is left out.
  // With `has_all_barriers`, the inferred groups do not count.
  absl::Status Resolve(absl::Span<const Ref> table, bool has_all_barriers, bool at_once,
                       Footprint& footprint) const;

 private:
  // A range of a storage, or if that is null of a slot, whose size may then be `kToEnd`.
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

  // Commands with no barrier between them, which end at this index of `grouped_`.
  struct Group {
    size_t end;
    bool is_inferred;
  };

  Place PlaceOf(const MemoryAccess& access) const;

  // Adds the accesses that the recording has gained.
  void AddAccesses(const char* name);
  // Whether the same use was added lately. It may miss one, which then costs only time.
  bool IsRecent(const Place& place, Mode mode);
  absl::Status EndGroup();
  // Sorts the uses so that many executions are cheaper.
  void PrepareForReplay();
  absl::Status CheckTogether(std::span<const Touch> touches) const;
  absl::Status CheckUnbound(std::span<const Use> group) const;

  void Append(const Use& use, absl::Span<const Ref> table, std::vector<Touch>& touches) const;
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

  // For replays, the same uses again: those that depend on the table, and the rest by shadow.
  uint64_t id_ = 0;
  std::vector<Use> bound_uses_;
  std::vector<Shadow*> shadows_;
  absl::flat_hash_map<const Shadow*, std::vector<Touch>> fixed_touches_;

  // The groups that name a slot, and then the one that is being recorded.
  std::vector<Use> grouped_;
  std::vector<Group> groups_;
  // For each slot and storage in them, a use that spans all of theirs. Unless two of these overlap,
  // the groups are as sound as they were found to be when they were recorded.
  absl::flat_hash_map<std::pair<Storage*, uint32_t>, Use> spans_;
  bool has_open_copy_ = false;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_SUMMARY_H_
