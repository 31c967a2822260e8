// The core's side of one of the driver's queues.

#ifndef HAL_CORE_SCHEDULING_HARDWARE_QUEUE_H_
#define HAL_CORE_SCHEDULING_HARDWARE_QUEUE_H_

#include <chrono>
#include <cstdint>

#include "hal/core/scheduling/batch.h"
#include "hal/core/scheduling/intrusive_queue.h"
#include "hal/core/scheduling/operation.h"
#include "hal/core/scheduling/scheduler_lock.h"
#include "halyard/driver/queue.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

class Scheduler;

// A submission is assumed to keep the device busy for this long. A batch also stays open for this
// long before the timer checks whether the device needs it.
inline constexpr std::chrono::microseconds kBatchTime(30);

// The watcher and timer threads share ownership of this object, which may therefore outlive
// `scheduler` and `vendor`. Both are alive for as long as any operation is in flight.
struct HardwareQueue {
  HardwareQueue(Scheduler& scheduler, driver::Queue& vendor, driver::Clock::duration spin_time)
      : scheduler(scheduler),
        vendor(vendor),
        spin_time(spin_time),
        uses_batches(vendor.prefers_batches()) {}

  // Gives `operation` to the vendor or to the open batch, and sets its ticket. An operation with
  // nothing to run or wait for shares the last ticket. `completed` is a ticket known to be
  // complete. If `is_batch_awaited`, a parked thread waits for the open batch, which then takes no
  // more.
  absl::Status Submit(Operation& operation, uint64_t completed, bool is_batch_awaited)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(submit_mutex) ABSL_LOCKS_EXCLUDED(scheduling_mutex);
  // Gives the open batch to the vendor. An error is also that of each operation in the batch.
  absl::Status SubmitBatch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(submit_mutex)
      ABSL_LOCKS_EXCLUDED(scheduling_mutex);
  // Appends an operation that `Submit` has accepted to `in_flight`.
  void AddInFlight(Operation& operation, bool is_in_batch) HALYARD_SCHEDULING;

  // Asks the watcher to retire `ticket` as soon as it is complete, on behalf of a waiter that does
  // not wait in the vendor itself.
  void Expedite(uint64_t ticket) HALYARD_SCHEDULING {
    if (ticket <= urgent_ticket) return;
    urgent_ticket = ticket;
    watcher_wake.NotifyOne();
  }

  // Returns the newest ticket that the vendor has.
  uint64_t submitted_ticket() const HALYARD_SCHEDULING {
    return issued_ticket - (has_open_batch ? 1 : 0);
  }

  // Wakes `waiter` within a few milliseconds, so that it can poll for a change that raises no
  // event.
  void SubscribeToNextTick(Waiter& waiter) HALYARD_SCHEDULING {
    waiter.Subscribe(ticks, ticks.value() + 1);
    tick_is_awaited = true;
    if (watcher_asleep) watcher_wake.NotifyOne();
  }

  Scheduler& scheduler;
  driver::Queue& vendor;
  const driver::Clock::duration spin_time;
  const bool uses_batches;

  // Held from taking a ticket until the operation is in `in_flight`. Taken before the scheduler's
  // lock.
  driver::Mutex submit_mutex;
  uint64_t last_ticket ABSL_GUARDED_BY(submit_mutex) = 0;          // The vendor's newest ticket.
  const void* last_queue ABSL_GUARDED_BY(submit_mutex) = nullptr;  // The last queue to submit.
  driver::Clock::time_point last_submit_time ABSL_GUARDED_BY(submit_mutex);
  Batches batches ABSL_GUARDED_BY(submit_mutex);

  IntrusiveQueue<Operation> in_flight HALYARD_SCHEDULED;  // In order of ticket.
  // The newest ticket, which is the open batch's if there is one.
  uint64_t issued_ticket HALYARD_SCHEDULED = 0;
  uint64_t completed_ticket HALYARD_SCHEDULED = 0;
  uint64_t urgent_ticket HALYARD_SCHEDULED = 0;
  bool has_open_batch HALYARD_SCHEDULED = false;
  driver::Clock::time_point batch_start HALYARD_SCHEDULED;
  int awaiting_threads HALYARD_SCHEDULED = 0;  // Threads in the vendor's `Poll` or `Wait`.
  // Counts the awaiting threads that are in a user's wait, which leaves out the watcher.
  int following_threads HALYARD_SCHEDULED = 0;

  Timeline ticks;
  bool tick_is_awaited HALYARD_SCHEDULED = false;
  driver::Condition watcher_wake;
  bool has_watcher HALYARD_SCHEDULED = false;  // Clearing it ends both threads.
  bool watcher_asleep HALYARD_SCHEDULED = false;
  driver::Condition timer_wake;
  bool timer_asleep HALYARD_SCHEDULED = false;  // The batch timer sleeps until it is woken.

 private:
  // Whether the device has enough work ahead that a small submission may wait for others.
  bool IsBusy(uint64_t completed) ABSL_EXCLUSIVE_LOCKS_REQUIRED(submit_mutex);
  absl::Status SubmitToVendor(const driver::Submission& submission)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(submit_mutex);
};

// The body of the queue's watcher thread, which retires the work that no other thread waits for,
// and raises `ticks`.
void Watch(HardwareQueue& hardware);

// The body of the timer thread of a queue that uses batches. It submits the open batch once that is
// `kBatchTime` old and the device has reached the last submission before it.
void TimeBatches(HardwareQueue& hardware);

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_HARDWARE_QUEUE_H_
