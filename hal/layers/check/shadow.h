// Shadow memory: the operations that have used each byte, and whether it has ever been written.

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
    const Event* conflict = nullptr;  // An earlier event that conflicts over `range`, or null.
    ByteRange range;
    bool was_slow = false;  // If true, the caller should call `Summarize`.
  };

  // Looks for an event that conflicts with an access to `range` that starts after `clock`.
  Finding Inspect(ByteRange range, Mode mode, const VectorClock& clock, const QueueClocks& clocks);
  // Calls `EventTree::Summarize` on the events that `Inspect` searches for `mode`.
  void Summarize(ByteRange range, Mode mode, const VectorClock& clock, Epoch successor,
                 const QueueClocks& clocks);
  const IntervalSet& written() const { return written_; }

  // Records `event`, for which `Inspect` has found no conflict.
  void Record(ByteRange range, const Event& event, const QueueClocks& clocks);

  // These record that the host has seen the end of all writes, or all reads, of `range`.
  void MarkWritesSeen(ByteRange range, QueueClocks& clocks) { MarkSeen(writes_, range, clocks); }
  void MarkReadsSeen(ByteRange range, QueueClocks& clocks) { MarkSeen(reads_, range, clocks); }

  // A run is one queue executing the command buffer `id` repeatedly, while nothing else uses this
  // memory. A further execution cannot conflict, and only moves the run's events to a later time.
  bool IsInRun(uint64_t id, uint32_t queue_id) const {
    return run_id_ == id && latest_.epoch().queue_id == queue_id;
  }
  // Starts or extends a run. The execution's events must be recorded first, unless `IsInRun`.
  void RecordRun(uint64_t id, const Event& execution);

  // Buffers that may share memory claim their ranges. A range's history goes with its last claim.
  void Claim(ByteRange range) { claims_.Add(IntervalOf(range)); }
  void Unclaim(ByteRange range, const QueueClocks& clocks);
  void Forget(ByteRange range, const QueueClocks& clocks);

  // These count the stored entries and the steps taken.
  size_t size() const;
  uint64_t steps() const { return reads_.steps() + writes_.steps() + claims_.steps(); }

 private:
  EventTree& TreeOf(Mode mode) { return IsExclusive(mode) ? writes_ : reads_; }
  void EndRun(const QueueClocks& clocks);
  void MarkSeen(EventTree& events, ByteRange range, QueueClocks& clocks);

  EventTree reads_;
  EventTree writes_;
  IntervalSet written_;
  Claims claims_;

  // The last execution whose events were recorded, and those events.
  Epoch recorded_;
  std::vector<std::pair<ByteRange, Action>> recorded_actions_;
  uint64_t run_id_ = 0;  // 0 for none.
  Event latest_;         // The last execution of the run.
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_SHADOW_H_
