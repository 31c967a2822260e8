// The happens-before order of operations, kept as vector clocks.
//
// Each queue has an id, and its operations have increasing times. A vector clock holds, for each
// queue, the time up to which its work is certain to have ended. Work that the host has seen end
// happens before everything that the host submits later. Such work is called "seen". `QueueClocks`
// records it once, so vector clocks need not hold it.
//
// Clocks share their contents, so copying one takes constant time.

#ifndef HAL_LAYERS_CHECK_VECTOR_CLOCK_H_
#define HAL_LAYERS_CHECK_VECTOR_CLOCK_H_

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "hal/layers/check/clock_trees.h"

namespace halyard::internal::check {

class QueueClocks;

// Identifies an operation by its queue and its time. Time 0 comes before everything.
struct Epoch {
  friend bool operator==(Epoch, Epoch) = default;

  uint32_t queue_id = 0;
  uint64_t time = 0;
};

// A vector clock that includes an operation also includes everything that happens before it.
class VectorClock {
 public:
  // Returns the operation that this clock belongs to. Its time is 0 if none, as after a `Meet`.
  Epoch epoch() const { return epoch_; }

  uint64_t TimeOf(uint32_t queue_id) const {
    return epoch_.queue_id == queue_id && epoch_.time != 0 ? epoch_.time
                                                           : ClockTrees::TimeOf(root_, queue_id);
  }
  // Returns true if `other` adds nothing to this clock. It does not search, so it may miss a case.
  bool Includes(const VectorClock& other, const QueueClocks& clocks) const;

  // Makes this the clock of `epoch`, a later operation of the same queue.
  void Advance(Epoch epoch) { epoch_ = epoch; }
  // Raises each queue's time to the maximum of this clock's and `other`'s.
  void Join(const VectorClock& other, const QueueClocks& clocks);
  // Lowers each queue's time to the minimum of the two clocks'. Returns false if nothing changed.
  bool Meet(const VectorClock& other, const QueueClocks& clocks);

 private:
  friend class QueueClocks;

  using Tree = ClockTrees::Tree;

  // Returns `root_` with `epoch_` merged into it.
  Tree WholeTree(const QueueClocks& clocks) const;

  Epoch epoch_;
  Tree root_;
};

struct QueueClock {
  uint64_t start = 0;  // An operation's time is this plus its sequence number.
  uint64_t seen = 0;   // The host knows that all work up to this time has ended.
  VectorClock clock;   // The clock of the last checked operation.
  std::string name;
  const void* device = nullptr;
  bool has_moved = false;  // True if it advanced since `QueueClocks::AllWork` last ran.
};

// The clocks of all checked queues of the process, indexed by queue id.
class QueueClocks {
 public:
  // Returns an id for a new queue. It may be a retired queue's, whose times it then continues.
  uint32_t Open(std::string name, const void* device);
  void Retire(uint32_t queue_id) { retired_.push_back(queue_id); }

  const QueueClock& operator[](uint32_t queue_id) const { return queues_[queue_id]; }
  // Records `clock` as the clock of the operation that was just checked.
  void Advance(VectorClock clock);

  bool IsSeen(Epoch epoch) const { return epoch.time <= queues_[epoch.queue_id].seen; }
  // Returns true if the operation `epoch` ends before one that is submitted now with `clock`.
  bool HappensBefore(Epoch epoch, const VectorClock& clock) const {
    return IsSeen(epoch) || epoch.time <= clock.TimeOf(epoch.queue_id);
  }

  // These record that the host has seen the end of a clock's, a queue's or a device's work.
  void MarkSeen(const VectorClock& clock) { MarkSeen(clock, clock.epoch()); }
  void MarkQueueSeen(uint32_t index, uint64_t sequence);
  void MarkDeviceSeen(const void* device);

  // Returns a clock that includes every operation checked so far.
  const VectorClock& AllWork();

  // Counts the steps that joins and meets have taken, for tests.
  uint64_t steps() const { return trees_.steps(); }

 private:
  friend class VectorClock;

  // Marks `clock` as seen, but on its own queue only up to `own`.
  void MarkSeen(const VectorClock& clock, Epoch own);

  // Entry 0 belongs to no queue. It holds the clock that `AllWork` returns.
  std::vector<QueueClock> queues_ = std::vector<QueueClock>(1);
  std::vector<uint32_t> moved_;
  std::deque<uint32_t> retired_;
  mutable ClockTrees trees_;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_VECTOR_CLOCK_H_
