#include "hal/core/scheduling/scheduler_lock.h"

#include "hal/core/scheduling/logical_queue.h"
#include "hal/core/scheduling/scheduler.h"

namespace halyard::internal {

void SchedulerLock::Claim(LogicalQueue& queue) {
  queue.waiter.Unsubscribe();
  ready_.push_back(&queue);
}

void SchedulerLock::Flush() {
  while (LogicalQueue* queue = ready_.pop_front()) {
    Keep(queue->self);
    queue->scheduler->Advance(*this, *queue);
  }
}

}  // namespace halyard::internal
