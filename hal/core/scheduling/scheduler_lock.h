// The lock over all scheduling state.

#ifndef HAL_CORE_SCHEDULING_SCHEDULER_LOCK_H_
#define HAL_CORE_SCHEDULING_SCHEDULER_LOCK_H_

#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/native_scope.h"
#include "hal/core/scheduling/intrusive_queue.h"
#include "halyard/driver/thread.h"
#include "halyard/fwd.h"

// Marks a function that runs with the lock held, and the data that the lock guards.
#define HALYARD_SCHEDULING ABSL_EXCLUSIVE_LOCKS_REQUIRED(::halyard::internal::scheduling_mutex)
#define HALYARD_SCHEDULED ABSL_GUARDED_BY(::halyard::internal::scheduling_mutex)

namespace halyard::internal {

// The process has one lock, because semaphores tie the queues of all devices into one graph. It is
// held only for bookkeeping: never across a vendor's call, a user's callback, or the release of
// anything that could lead to either.
constinit inline driver::Mutex scheduling_mutex;

// A lock guard for `scheduling_mutex`. Before it unlocks, it advances every queue that was
// unblocked while it held the lock.
class ABSL_SCOPED_LOCKABLE SchedulerLock {
 public:
  SchedulerLock() ABSL_EXCLUSIVE_LOCK_FUNCTION(scheduling_mutex) {
    ++open_on_thread_;
    scheduling_mutex.Lock();
  }
  SchedulerLock(const SchedulerLock&) = delete;
  SchedulerLock& operator=(const SchedulerLock&) = delete;
  ~SchedulerLock() ABSL_UNLOCK_FUNCTION() {
    if (!ready_.empty()) Flush();
    scheduling_mutex.Unlock();
    --open_on_thread_;
  }

  // Makes this guard responsible for advancing `queue`, which has held work and is either blocked
  // or not yet claimed by any thread.
  void Claim(LogicalQueue& queue) HALYARD_SCHEDULING;

  // Advances the claimed queues now. A thread must call this before it sleeps.
  void Flush() HALYARD_SCHEDULING;

  // Keeps `object` alive until the guard has unlocked, so that no destructor runs under the lock.
  void Keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }

  // Runs `function` without the lock.
  template <typename Function>
  static auto Unlocked(Function function) HALYARD_SCHEDULING ABSL_NO_THREAD_SAFETY_ANALYSIS {
    struct Relock {
      ~Relock() ABSL_NO_THREAD_SAFETY_ANALYSIS { scheduling_mutex.Lock(); }
    } relock;
    scheduling_mutex.Unlock();
    return function();
  }

  // As `Unlocked`, for a function that releases work and so runs users' destructors.
  template <typename Function>
  void Release(Function function) HALYARD_SCHEDULING {
    SchedulerLock* outer = std::exchange(releasing_, this);
    Unlocked(function);
    releasing_ = outer;
  }

  // Returns the guard whose `Release` the calling thread is inside, or null.
  static SchedulerLock* releasing() { return releasing_; }
  // Whether the calling thread has a live guard, even one that is unlocked for the moment.
  static bool is_open() { return open_on_thread_ != 0; }
  // In the child of a fork, resets the state that the thread had in the parent.
  static void Forget() {
    releasing_ = nullptr;
    open_on_thread_ = 0;
  }

 private:
  static constinit inline thread_local SchedulerLock* releasing_ = nullptr;
  static constinit inline thread_local int open_on_thread_ = 0;

  IntrusiveQueue<LogicalQueue> ready_;
  absl::InlinedVector<std::shared_ptr<const void>, 16> kept_;
};

// Marks a thread as running the scheduler's own work, during which a user's callback or destructor
// may run. An object that such code destroys must not wait for the scheduler.
class CallbackScope {
 public:
  CallbackScope() { ++depth_; }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;
  ~CallbackScope() { --depth_; }

  static bool active() { return depth_ > 0; }
  static void Forget() { depth_ = 0; }

 private:
  static constinit inline thread_local int depth_ = 0;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_SCHEDULER_LOCK_H_
