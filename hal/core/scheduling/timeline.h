// A rising value, with the signals that will raise it and the waiters on it. Each semaphore has a
// timeline, and so does each queue, to count its finished operations.

#ifndef HAL_CORE_SCHEDULING_TIMELINE_H_
#define HAL_CORE_SCHEDULING_TIMELINE_H_

#include <boost/intrusive/set.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "hal/core/base/failure.h"
#include "hal/core/base/fork.h"
#include "hal/core/scheduling/scheduler_lock.h"
#include "hal/core/scheduling/waiter.h"

namespace halyard::internal {

struct HardwareQueue;

class Timeline {
 public:
  // A signal that a device is working on.
  struct Issued {
    uint64_t value;
    HardwareQueue* hardware;
    uint64_t ticket;
  };

  // Sums up the signals of this timeline that one queue has not issued yet.
  struct Signaller {
    const LogicalQueue* queue;
    uint64_t highest_value;
    size_t count;
  };

  Timeline() = default;
  explicit Timeline(std::string label) : label_(std::move(label)) {}

  // In the child of a fork, adopts the timeline if none of the parent's work or threads was using
  // it. Otherwise returns FailedPrecondition, after which no other method may be called.
  absl::Status CheckProcess() HALYARD_SCHEDULING {
    if (stamp_.inherited() && waiters_.empty() && signallers_.empty() && issued_.empty()) {
      stamp_ = {};
    }
    return stamp_.Check("a semaphore that was in use");
  }

  const std::string& label() const { return label_; }
  uint64_t value() const HALYARD_SCHEDULING { return value_; }
  const Failure& failure() const HALYARD_SCHEDULING { return failure_; }
  bool Reached(uint64_t value) const HALYARD_SCHEDULING { return value_ >= value; }

  // Returns the first issued signal that will reach `value`, or null. `value` is not reached yet.
  const Issued* FindIssued(uint64_t value) const HALYARD_SCHEDULING;

  // Returns the highest issued signal below `value`, or null.
  const Issued* FindIssuedBelow(uint64_t value) const HALYARD_SCHEDULING;

  // Whether the value has yet to be reached, issued or failed.
  bool Unsignalled(uint64_t value) const HALYARD_SCHEDULING {
    return !Reached(value) && failure_.ok() && FindIssued(value) == nullptr;
  }

  // Whether `value` is unsignalled and no submitted work signals it either.
  bool IsMissing(uint64_t value) const HALYARD_SCHEDULING;

  // None of these does anything after a failure, or with a value that is reached.
  void NoteIssued(SchedulerLock& guard, const Issued& signal) HALYARD_SCHEDULING;
  void Raise(SchedulerLock& guard, uint64_t value) HALYARD_SCHEDULING;
  void Fail(SchedulerLock& guard, const Failure& failure) HALYARD_SCHEDULING;

  void AddHeldSignal(const LogicalQueue& queue, uint64_t value) HALYARD_SCHEDULING;
  void RemoveHeldSignal(const LogicalQueue& queue) HALYARD_SCHEDULING;
  std::span<const Signaller> signallers() const HALYARD_SCHEDULING { return signallers_; }

  // Records that the host has dropped its last handle, and so can never signal the timeline.
  void Abandon(SchedulerLock& guard) HALYARD_SCHEDULING;
  bool abandoned() const HALYARD_SCHEDULING { return abandoned_; }

  // Count all the waits and signals that have ever been submitted for this timeline.
  uint64_t submitted_waits HALYARD_SCHEDULED = 0;
  uint64_t submitted_signals HALYARD_SCHEDULED = 0;

 private:
  friend class Waiter;

  // Sends an event to the waiters for values above `after`, up to `last`.
  void NotifyWaiters(SchedulerLock& guard, TimelineEvent event, uint64_t after,
                     uint64_t last) HALYARD_SCHEDULING;
  Signaller* FindSignaller(const LogicalQueue& queue) HALYARD_SCHEDULING;

  const std::string label_;
  uint64_t value_ HALYARD_SCHEDULED = 0;
  ProcessStamp stamp_ HALYARD_SCHEDULED;
  Failure failure_ HALYARD_SCHEDULED;
  bool abandoned_ HALYARD_SCHEDULED = false;
  // The issued signals by rising value. Those before `first_issued_` are reached and not yet
  // erased.
  absl::InlinedVector<Issued, 2> issued_ HALYARD_SCHEDULED;
  size_t first_issued_ HALYARD_SCHEDULED = 0;
  absl::InlinedVector<Signaller, 2> signallers_ HALYARD_SCHEDULED;
  // Indexes `signallers_` by queue. It stays empty while a linear search is fast enough.
  absl::flat_hash_map<const LogicalQueue*, size_t> signaller_index_ HALYARD_SCHEDULED;
  boost::intrusive::multiset<Subscription> waiters_ HALYARD_SCHEDULED;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_TIMELINE_H_
