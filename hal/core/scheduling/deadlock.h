// Finds held work that can never run, so that dropping every handle frees everything.

#ifndef HAL_CORE_SCHEDULING_DEADLOCK_H_
#define HAL_CORE_SCHEDULING_DEADLOCK_H_

#include <vector>

#include "hal/core/scheduling/logical_queue.h"
#include "hal/core/scheduling/waiter.h"

namespace halyard::internal {

// Returns the unsignalled waits of the queue's head. It is empty if the queue can advance without
// further signals.
std::vector<TimelinePoint> OpenWaits(const LogicalQueue& queue) HALYARD_SCHEDULING;

// Whether nothing can end a wait at the head of `queue`: the host has no handle to the semaphore,
// and each queue that is to signal the value is itself stuck in such a way.
//
// The answer may wrongly be false while the stuck work is further back in some queue. The scheduler
// asks again when that work reaches the head, and at the next event of each queue that the answer
// rests on, so the last queue to join a deadlock always finds it.
bool IsDeadlocked(SchedulerLock& guard, const LogicalQueue& queue,
                  const TimelinePoint& wait) HALYARD_SCHEDULING;

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_DEADLOCK_H_
