// What a command buffer does to memory, gathered while it is recorded. Checking an execution takes
// time in proportion to the distinct ranges, and not to the commands; a replay, to the buffers.

#ifndef HAL_SRC_CHECK_SUMMARY_H_
#define HAL_SRC_CHECK_SUMMARY_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "hal/src/base/recent_set.h"
#include "hal/src/check/judge.h"
#include "hal/src/check/overlap.h"
#include "hal/src/check/state.h"

namespace halyard::internal::check {

class Summary : public Attachment {
 public:
  explicit Summary(const CommandBufferState& commands);

  // Follows the core's own recording of the command. The end of a group gives its conflict, if it
  // has one whatever is bound.
  absl::Status Add(const call::Record& record);
  // Makes many executions cheaper.
  void PrepareForReplay();

  // For a table that the core has accepted: refuses a conflict within a group, or else
  // fills in the first action of each kind on each range, in the order of the commands. If the
  // footprint is to be judged at once, memory in which it continues a run is left out.
  absl::Status Resolve(absl::Span<const Ref> table, bool at_once, Footprint& footprint) const;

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

  static Place PlaceOf(const Ref& ref, uint64_t size_bytes);

  template <typename Command>
  void AddCommand(const Command& command, const char* name);
  // Finds most repeats, at little cost.
  bool IsRecent(const Place& place, Mode mode);
  absl::Status EndGroup();
  absl::Status CheckUnbound(std::span<const Use> group) const;

  void Append(const Use& use, absl::Span<const Ref> table, std::vector<Touch>& touches) const;
  bool BindingsMayCollide(absl::Span<const Ref> table) const;

  State& state_ = State::Get();
  const SharedLabel label_;
  const uint32_t card_;
  uint32_t position_ = 0;
  bool in_group_ = false;
  std::vector<Use> uses_;
  RecentSet<Recent> recent_;

  // For replays, the same uses again: those that depend on the table, and the rest by shadow.
  uint64_t id_ = 0;
  std::vector<Use> bound_uses_;
  std::vector<Shadow*> shadows_;
  absl::flat_hash_map<const Shadow*, std::vector<Touch>> fixed_touches_;

  // The groups that name a slot, and then the one that is being recorded.
  std::vector<Use> grouped_;
  std::vector<size_t> group_ends_;
  // For each slot and storage in them, a use that spans all of theirs. Unless two of these overlap,
  // the groups are as sound as they were found to be when they were recorded.
  absl::flat_hash_map<std::pair<Storage*, uint32_t>, Use> spans_;
  bool has_open_copy_ = false;
};

}  // namespace halyard::internal::check

#endif  // HAL_SRC_CHECK_SUMMARY_H_
