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

// A submission is taken to keep the device busy for this long, and a batch stays open for as long
// before the watcher asks whether the device needs it.
inline constexpr std::chrono::microseconds kBatchTime(30);

// Its watcher shares it, and so may outlive the scheduler and the vendor's queue. Both are alive
// for as long as anything is in flight.
struct HardwareQueue {
  HardwareQueue(Scheduler& scheduler, driver::Queue& vendor, driver::Clock::duration spin_time)
      : scheduler(scheduler),
        vendor(vendor),
        spin_time(spin_time),
        merges(vendor.prefers_batches()) {}

  // Gives the operation to the vendor or to the open batch, and sets its ticket. One with nothing
  // to run or to wait for shares the last ticket. `completed` is known to be complete.
  absl::Status Submit(Operation& operation, uint64_t completed)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(submit_mutex) ABSL_LOCKS_EXCLUDED(scheduling_mutex);
  // Gives the open batch to the vendor. An error is also that of each operation in the batch.
  absl::Status SubmitBatch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(submit_mutex)
      ABSL_LOCKS_EXCLUDED(scheduling_mutex);
  // Puts an operation that `Submit` has taken in flight.
  void AddInFlight(Operation& operation, bool is_in_batch) HALYARD_SCHEDULING;

  // Has the watcher retire `ticket` as soon as it is complete, for a waiter that does not watch the
  // device itself.
  void Expedite(uint64_t ticket) HALYARD_SCHEDULING {
    if (ticket <= urgent_ticket) return;
    urgent_ticket = ticket;
    watcher_wake.NotifyOne();
  }

  // Wakes the waiter within a few milliseconds, to look for a change that nothing announces.
  void SubscribeToNextTick(Waiter& waiter) HALYARD_SCHEDULING {
    waiter.Subscribe(ticks, ticks.value() + 1);
    tick_is_awaited = true;
    if (watcher_asleep) watcher_wake.NotifyOne();
  }

  Scheduler& scheduler;
  driver::Queue& vendor;
  const driver::Clock::duration spin_time;
  const bool merges;

  // Held from taking a ticket until the operation is in `in_flight`. Taken before the scheduler's
  // lock.
  driver::Mutex submit_mutex;
  uint64_t last_ticket ABSL_GUARDED_BY(submit_mutex) = 0;          // The last that the vendor has.
  const void* last_queue ABSL_GUARDED_BY(submit_mutex) = nullptr;  // The one that submitted last.
  driver::Clock::time_point last_submit_time ABSL_GUARDED_BY(submit_mutex);  // Only if it merges.
  Batches batches ABSL_GUARDED_BY(submit_mutex);

  IntrusiveQueue<Operation> in_flight HALYARD_SCHEDULED;  // In order of ticket.
  uint64_t issued_ticket HALYARD_SCHEDULED = 0;  // That of the open batch, if there is one.
  uint64_t completed_ticket HALYARD_SCHEDULED = 0;
  uint64_t urgent_ticket HALYARD_SCHEDULED = 0;
  bool has_open_batch HALYARD_SCHEDULED = false;
  driver::Clock::time_point batch_start HALYARD_SCHEDULED;
  int awaiting_threads HALYARD_SCHEDULED = 0;  // Those in the vendor's `Poll` or `Wait`.
  // The awaiting threads that wait for a signal of their own.
  int following_threads HALYARD_SCHEDULED = 0;

  Timeline ticks;
  bool tick_is_awaited HALYARD_SCHEDULED = false;
  driver::Condition watcher_wake;
  bool has_watcher HALYARD_SCHEDULED = false;          // Clearing it ends the watcher.
  bool watcher_asleep HALYARD_SCHEDULED = false;       // It will not look again unless it is woken.
  bool watcher_times_batch HALYARD_SCHEDULED = false;  // It will look within `kBatchTime`.

 private:
  // Whether the device has enough work ahead that a small submission may wait for others.
  bool IsBusy(uint64_t completed) ABSL_EXCLUSIVE_LOCKS_REQUIRED(submit_mutex);
  absl::Status SubmitToVendor(const driver::Submission& submission)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(submit_mutex);
};

// The body of the queue's watcher thread, which retires the work that no other thread waits for,
// submits the batches that no other thread does, and raises `ticks`.
void Watch(HardwareQueue& hardware);

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_HARDWARE_QUEUE_H_
