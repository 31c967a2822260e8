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

struct Goal {
  Timeline* timeline;  // Whoever waits keeps it alive.
  uint64_t value;
};

enum class Need : uint8_t { kAll, kAny };

enum class News : uint8_t { kIssued, kReached, kFailed, kAbandoned };

struct Subscription : boost::intrusive::set_base_hook<> {
  bool operator<(const Subscription& other) const { return goal.value < other.goal.value; }

  Waiter* waiter = nullptr;
  Goal goal = {};
  bool awaited = false;  // The waiter cannot go on before there is news of it.
};

// Waking ends all its subscriptions, and it then looks at every point again for itself. So that
// this takes linear time in all, it wakes only for a failure, or once each awaited point has had
// news.
class Waiter {
 public:
  explicit Waiter(LogicalQueue& queue) : queue_(&queue) {}
  // Stands for the calling thread.
  explicit Waiter(Need need = Need::kAll) : need_(need) {}

  // Also has the watcher hurry, if the point only waits for the device.
  void Subscribe(Timeline& timeline, uint64_t value) HALYARD_SCHEDULING;
  // The same for a point that it need not wait for, but that may yet fail.
  void SubscribeToFailure(Timeline& timeline, uint64_t value) HALYARD_SCHEDULING;
  void Unsubscribe() HALYARD_SCHEDULING;
  bool subscribed() const HALYARD_SCHEDULING { return count_ != 0; }

  // Has it wake for the first news of any awaited point, this once.
  void WakeEarly() const HALYARD_SCHEDULING { wakes_early_ = true; }

  // Counts the news, and has the watcher hurry with an issued signal. True if it is time to wake.
  bool Hear(SchedulerLock& guard, Subscription& subscription, News news) HALYARD_SCHEDULING;
  void Wake(SchedulerLock& guard) HALYARD_SCHEDULING;
  // Sleeps until woken or the deadline.
  void Park(driver::Clock::time_point deadline) HALYARD_SCHEDULING;

 private:
  void Add(const Goal& goal, bool awaited) HALYARD_SCHEDULING;

  LogicalQueue* const queue_ = nullptr;
  const Need need_ = Need::kAll;
  size_t count_ HALYARD_SCHEDULED = 0;
  size_t awaited_count_ HALYARD_SCHEDULED = 0;
  mutable bool wakes_early_ HALYARD_SCHEDULED = false;
  // The first few are here, so that a usual wait allocates nothing.
  std::array<Subscription, 8> first_ HALYARD_SCHEDULED;
  std::forward_list<Subscription> further_ HALYARD_SCHEDULED;
  driver::Condition condition_;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_WAITER_H_
