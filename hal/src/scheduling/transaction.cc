#include "hal/src/scheduling/transaction.h"

#include "hal/src/scheduling/logical_queue.h"
#include "hal/src/scheduling/scheduler.h"

namespace halyard::internal {

void Transaction::Claim(LogicalQueue& queue) {
  queue.waiter.Unsubscribe();
  ready_.push_back(&queue);
}

void Transaction::Flush() {
  while (LogicalQueue* queue = ready_.pop_front()) {
    Keep(queue->self);
    queue->scheduler->Advance(*this, *queue);
  }
}

}  // namespace halyard::internal
