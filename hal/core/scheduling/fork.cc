// Gives the child of a fork a scheduler with no work in it.

#include <pthread.h>

#include "hal/core/scheduling/failed_writes.h"
#include "hal/core/scheduling/logical_queue.h"
#include "hal/core/scheduling/unreported.h"

namespace halyard::internal {
namespace {

// The lock is held across the fork, so that the child gets no timeline halfway through a change.
void BeforeFork() ABSL_NO_THREAD_SAFETY_ANALYSIS { scheduling_mutex.Lock(); }

void AfterForkInParent() ABSL_NO_THREAD_SAFETY_ANALYSIS { scheduling_mutex.Unlock(); }

void AfterForkInChild() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  LogicalQueue::first_busy = nullptr;
  ForgetUnreported();
  FailedWrites::Forget();
  // The thread may have forked inside a callback, which is none of the child's.
  LogicalQueue::running = nullptr;
  SchedulerLock::Forget();
  CallbackScope::Forget();
  scheduling_mutex.Unlock();
}

[[gnu::constructor]] void WatchForks() {
  pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
}

}  // namespace
}  // namespace halyard::internal
