// Who has used each byte of some memory, and whether it has ever been written.

#ifndef HAL_LAYERS_CHECK_SHADOW_H_
#define HAL_LAYERS_CHECK_SHADOW_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "hal/layers/check/event_tree.h"
#include "hal/layers/claims.h"
#include "hal/layers/intervals.h"

namespace halyard::internal::check {

inline Interval IntervalOf(ByteRange range) { return {range.begin, range.end}; }

// Ranges are never empty.
class Shadow {
 public:
  struct Finding {
    const Event* rival = nullptr;  // It is in conflict, over `range`.
    ByteRange range;
    bool was_slow = false;  // `Summarize` is due.
  };

  // `clock` is what has ended before the access starts.
  Finding Inspect(ByteRange range, Mode mode, const Clock& clock, const Lanes& lanes);
  // As `EventTree::Summarize`, for the events that `Inspect` looks at.
  void Summarize(ByteRange range, Mode mode, const Clock& clock, Stamp witness, const Lanes& lanes);
  const IntervalSet& written() const { return written_; }

  // Notes an event in which `Inspect` has found no conflict.
  void Note(ByteRange range, const Event& event, const Lanes& lanes);

  // The host has seen all the writes of the range end, or all the reads.
  void SeeWrites(ByteRange range, Lanes& lanes) { See(writes_, range, lanes); }
  void SeeReads(ByteRange range, Lanes& lanes) { See(reads_, range, lanes); }

  // A run is one queue executing one command buffer, `id`, again and again, while nothing else uses
  // this memory. A further execution can be in no conflict, and only moves the run's events later.
  bool IsInRun(uint64_t id, uint32_t lane) const {
    return run_id_ == id && latest_.stamp().lane == lane;
  }
  // Follows the events of an execution, or stands for them all if `IsInRun`.
  void NoteRun(uint64_t id, const Event& execution);

  // For memory that several buffers may share. A range loses its past with its last claim.
  void Claim(ByteRange range) { claims_.Add(IntervalOf(range)); }
  void Unclaim(ByteRange range, const Lanes& lanes);
  void Forget(ByteRange range, const Lanes& lanes);

  // What it keeps, and the work that it has done.
  size_t size() const;
  uint64_t steps() const { return reads_.steps() + writes_.steps() + claims_.steps(); }

 private:
  EventTree& TreeOf(Mode mode) { return IsExclusive(mode) ? writes_ : reads_; }
  void EndRun(const Lanes& lanes);
  void See(EventTree& events, ByteRange range, Lanes& lanes);

  EventTree reads_;
  EventTree writes_;
  IntervalSet written_;
  Claims claims_;

  // The last execution whose events were noted, and those events.
  Stamp noted_;
  std::vector<std::pair<ByteRange, Action>> noted_actions_;
  uint64_t run_id_ = 0;  // 0 for none.
  Event latest_;         // The last execution of the run.
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_SHADOW_H_
