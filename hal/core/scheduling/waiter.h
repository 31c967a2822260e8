// A blocked queue or a parked thread, and the points that it waits for.

#ifndef HAL_CORE_SCHEDULING_WAITER_H_
#define HAL_CORE_SCHEDULING_WAITER_H_

#include <array>
#include <boost/intrusive/set.hpp>
#include <cstddef>
#include <cstdint>
#include <forward_list>

#include "hal/core/scheduling/scheduler_lock.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

class Timeline;
class Waiter;

struct TimelinePoint {
  Timeline* timeline;  // The waiter keeps it alive.
  uint64_t value;
};

enum class WaitMode : uint8_t { kAll, kAny };

enum class TimelineEvent : uint8_t { kIssued, kReached, kFailed, kAbandoned };

struct Subscription : boost::intrusive::set_base_hook<> {
  bool operator<(const Subscription& other) const { return point.value < other.point.value; }

  Waiter* waiter = nullptr;
  TimelinePoint point = {};
  bool awaited = false;  // The waiter stays blocked until this point has an event.
};

// Waking a waiter ends all its subscriptions, and its queue or thread then checks every point
// again. To keep the total time linear, it is woken only for a failure, or once each awaited point
// has had an event.
class Waiter {
 public:
  explicit Waiter(LogicalQueue& queue) : queue_(&queue) {}
  // Creates a waiter for the calling thread.
  explicit Waiter(WaitMode mode = WaitMode::kAll) : mode_(mode) {}

  // Subscribes to a point. If its signal is already issued, the watcher is asked to expedite it.
  void Subscribe(Timeline& timeline, uint64_t value) HALYARD_SCHEDULING;
  // Subscribes to a point that does not block the waiter, but whose failure must wake it.
  void SubscribeToFailure(Timeline& timeline, uint64_t value) HALYARD_SCHEDULING;
  void Unsubscribe() HALYARD_SCHEDULING;
  bool subscribed() const HALYARD_SCHEDULING { return count_ != 0; }

  // Makes the next event of any awaited point wake the waiter.
  void WakeEarly() const HALYARD_SCHEDULING { wakes_early_ = true; }

  // Handles an event of a subscribed point, and returns true if the waiter is to be woken.
  bool OnEvent(SchedulerLock& guard, Subscription& subscription,
               TimelineEvent event) HALYARD_SCHEDULING;
  void Wake(SchedulerLock& guard) HALYARD_SCHEDULING;
  // Sleeps until woken or the deadline.
  void Park(driver::Clock::time_point deadline) HALYARD_SCHEDULING;

 private:
  void Add(const TimelinePoint& point, bool awaited) HALYARD_SCHEDULING;

  LogicalQueue* const queue_ = nullptr;
  const WaitMode mode_ = WaitMode::kAll;
  size_t count_ HALYARD_SCHEDULED = 0;
  size_t awaited_count_ HALYARD_SCHEDULED = 0;
  mutable bool wakes_early_ HALYARD_SCHEDULED = false;
  // The first subscriptions are stored inline, so that a usual wait allocates nothing.
  std::array<Subscription, 8> first_ HALYARD_SCHEDULED;
  std::forward_list<Subscription> further_ HALYARD_SCHEDULED;
  driver::Condition condition_;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_WAITER_H_
