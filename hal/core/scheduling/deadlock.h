// Finds held work that can never run, so that dropping every handle frees everything.

#ifndef HAL_CORE_SCHEDULING_DEADLOCK_H_
#define HAL_CORE_SCHEDULING_DEADLOCK_H_

#include <vector>

#include "hal/core/scheduling/logical_queue.h"
#include "hal/core/scheduling/waiter.h"

namespace halyard::internal {

// The waits that hold up a queue's head. None if the queue will move without any more signals.
std::vector<Goal> OpenWaits(const LogicalQueue& queue) HALYARD_SCHEDULING;

// Whether nothing can end a wait at the head of `queue`: the host has no handle to the semaphore,
// and each queue that promises the value is itself stuck in such a way.
//
// It may answer no for work that is stuck further back in some queue. The question is asked again
// when that work comes to the head, and at the next news for each queue that the answer rests on,
// so the last queue to join a deadlock always finds it.
bool IsDeadlocked(SchedulerLock& guard, const LogicalQueue& queue,
                  const Goal& wait) HALYARD_SCHEDULING;

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_DEADLOCK_H_
