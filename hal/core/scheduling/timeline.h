// A rising value with all that will raise it and all that waits for it. Each semaphore has one, and
// so does each queue, to count its finished operations.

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

  // The signals that one queue still holds.
  struct Promise {
    const LogicalQueue* queue;
    uint64_t highest_value;
    size_t count;
  };

  Timeline() = default;
  explicit Timeline(std::string label) : label_(std::move(label)) {}

  // In the child of a fork, takes the timeline over if the parent's work and threads had no part in
  // it at the time. Otherwise it is FailedPrecondition, and nothing else of it may be called.
  absl::Status CheckProcess() HALYARD_SCHEDULING {
    if (stamp_.inherited() && waiters_.empty() && promises_.empty() && issued_.empty()) {
      stamp_ = {};
    }
    return stamp_.Check("a semaphore that was in use");
  }

  const std::string& label() const { return label_; }
  uint64_t value() const HALYARD_SCHEDULING { return value_; }
  const Failure& failure() const HALYARD_SCHEDULING { return failure_; }
  bool Reached(uint64_t value) const HALYARD_SCHEDULING { return value_ >= value; }

  // The first issued signal that will reach a value that is not reached yet, or null.
  const Issued* FindIssued(uint64_t value) const HALYARD_SCHEDULING;

  // The highest issued signal below `value`, or null.
  const Issued* FindIssuedBelow(uint64_t value) const HALYARD_SCHEDULING;

  // Whether the value has yet to be reached, issued or failed.
  bool Unsignalled(uint64_t value) const HALYARD_SCHEDULING {
    return !Reached(value) && failure_.ok() && FindIssued(value) == nullptr;
  }

  // Whether, besides, no submitted work signals it.
  bool IsMissing(uint64_t value) const HALYARD_SCHEDULING;

  // None of these does anything after a failure, or with a value that is reached.
  void NoteIssued(SchedulerLock& guard, const Issued& signal) HALYARD_SCHEDULING;
  void Raise(SchedulerLock& guard, uint64_t value) HALYARD_SCHEDULING;
  void Fail(SchedulerLock& guard, const Failure& failure) HALYARD_SCHEDULING;

  void AddPromise(const LogicalQueue& queue, uint64_t value) HALYARD_SCHEDULING;
  void RemovePromise(const LogicalQueue& queue) HALYARD_SCHEDULING;
  std::span<const Promise> promises() const HALYARD_SCHEDULING { return promises_; }

  // The host has no handle left by which to signal it.
  void Abandon(SchedulerLock& guard) HALYARD_SCHEDULING;
  bool abandoned() const HALYARD_SCHEDULING { return abandoned_; }

  // How many waits for it, and signals of it, have ever been submitted to any queue.
  uint64_t submitted_waits HALYARD_SCHEDULED = 0;
  uint64_t submitted_signals HALYARD_SCHEDULED = 0;

 private:
  friend class Waiter;

  // Tells those who wait for a value above `after`, up to `last`.
  void Announce(SchedulerLock& guard, News news, uint64_t after, uint64_t last) HALYARD_SCHEDULING;
  Promise* FindPromise(const LogicalQueue& queue) HALYARD_SCHEDULING;

  const std::string label_;
  uint64_t value_ HALYARD_SCHEDULED = 0;
  ProcessStamp stamp_ HALYARD_SCHEDULED;
  Failure failure_ HALYARD_SCHEDULED;
  bool abandoned_ HALYARD_SCHEDULED = false;
  // In rising order of value. Those before `first_issued_` are reached and wait to be removed.
  absl::InlinedVector<Issued, 2> issued_ HALYARD_SCHEDULED;
  size_t first_issued_ HALYARD_SCHEDULED = 0;
  absl::InlinedVector<Promise, 2> promises_ HALYARD_SCHEDULED;
  // Each queue's place in `promises_`. Empty until there are too many to search.
  absl::flat_hash_map<const LogicalQueue*, size_t> promise_places_ HALYARD_SCHEDULED;
  boost::intrusive::multiset<Subscription> waiters_ HALYARD_SCHEDULED;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_TIMELINE_H_
