#include <sys/prctl.h>

#include <algorithm>
#include <chrono>

#include "hal/core/scheduling/hardware_queue.h"
#include "hal/core/scheduling/scheduler.h"
#include "hal/core/scheduling/wait.h"

namespace halyard::internal {

// The timer never retires work, since that runs users' callbacks, which could keep a batch waiting.
void TimeBatches(HardwareQueue& hardware) {
  const CallbackScope scope;
  prctl(PR_SET_TIMERSLACK, 1);  // Linux's default would add 50 µs to a batch.
  uint64_t completed = 0;
  for (;;) {
    SchedulerLock guard;
    if (!hardware.has_watcher) return;
    const bool has_batch = hardware.has_open_batch && !hardware.in_flight.empty();
    const auto due =
        has_batch ? hardware.batch_start + kBatchTime : driver::Clock::time_point::max();
    if (driver::Clock::now() < due) {
      hardware.timer_asleep = !has_batch;
      hardware.timer_wake.Wait(scheduling_mutex, due);
      continue;
    }
    guard.Keep(hardware.scheduler.shared_from_this());
    const uint64_t batch = hardware.issued_ticket;
    if (std::max(completed, hardware.completed_ticket) + 2 >= batch) {
      hardware.scheduler.SubmitBatch(guard, hardware);
    } else {
      // After an error the batch is submitted, which reports the loss of the device.
      completed = SchedulerLock::Unlocked(
          [&] { return hardware.vendor.Wait(batch - 2, kLongestSleep).value_or(batch); });
    }
  }
}

}  // namespace halyard::internal
