// The core's side of one of the driver's queues.

#ifndef HAL_SRC_SCHEDULING_HARDWARE_QUEUE_H_
#define HAL_SRC_SCHEDULING_HARDWARE_QUEUE_H_

#include <cstdint>

#include "hal/src/scheduling/intrusive_queue.h"
#include "hal/src/scheduling/operation.h"
#include "hal/src/scheduling/transaction.h"
#include "halyard/driver/queue.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

class Scheduler;

// Its watcher shares it, and so may outlive the scheduler and the vendor's queue. Both are alive
// for as long as anything is in flight.
struct HardwareQueue {
  HardwareQueue(Scheduler& scheduler, driver::Queue& vendor, driver::Clock::duration spin_time)
      : scheduler(scheduler), vendor(vendor), spin_time(spin_time) {}

  // Something that does not watch the device itself is waiting for `ticket`.
  void Urge(uint64_t ticket) HALYARD_SCHEDULING {
    if (ticket <= urgent_ticket) return;
    urgent_ticket = ticket;
    watcher_wake.NotifyOne();
  }

  // For what no operation's end will announce.
  void SubscribeToNextTick(Waiter& waiter) HALYARD_SCHEDULING {
    waiter.Subscribe(ticks, ticks.value() + 1);
    tick_is_awaited = true;
    if (watcher_asleep) watcher_wake.NotifyOne();
  }

  Scheduler& scheduler;
  driver::Queue& vendor;
  const driver::Clock::duration spin_time;

  // Held from taking a ticket until the operation is in `in_flight`. Taken before the scheduling
  // lock.
  driver::Mutex submit_mutex;
  uint64_t last_ticket ABSL_GUARDED_BY(submit_mutex) = 0;
  const void* last_queue ABSL_GUARDED_BY(submit_mutex) = nullptr;  // The one that submitted last.

  IntrusiveQueue<Operation> in_flight HALYARD_SCHEDULED;  // In order of ticket.
  uint64_t issued_ticket HALYARD_SCHEDULED = 0;
  uint64_t completed_ticket HALYARD_SCHEDULED = 0;
  uint64_t urgent_ticket HALYARD_SCHEDULED = 0;
  int awaiting_threads HALYARD_SCHEDULED = 0;

  Timeline ticks;
  bool tick_is_awaited HALYARD_SCHEDULED = false;
  driver::Condition watcher_wake;
  bool watcher_asleep HALYARD_SCHEDULED = false;  // It will not look again unless it is woken.
  bool watcher_stopped HALYARD_SCHEDULED = false;
};

// The body of the queue's watcher thread, which retires the work that no other thread waits for,
// and raises `ticks`.
void Watch(HardwareQueue& hardware);

}  // namespace halyard::internal

#endif  // HAL_SRC_SCHEDULING_HARDWARE_QUEUE_H_
