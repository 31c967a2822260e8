#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "hal/core/scheduling/hardware_queue.h"
#include "hal/core/scheduling/scheduler.h"

namespace halyard::internal {
namespace {

// Waking the watcher would cost each submission a system call and often a context switch. So the
// watcher polls at this interval while the queue is in use, and sleeps until woken only after
// `kTicksBeforeSleep` idle ticks.
constexpr auto kTick = std::chrono::milliseconds(2);
constexpr int kTicksBeforeSleep = 25;

void Tick(SchedulerLock& guard, HardwareQueue& hardware) HALYARD_SCHEDULING {
  if (!std::exchange(hardware.tick_is_awaited, false)) return;
  hardware.ticks.Raise(guard, hardware.ticks.value() + 1);
}

// Takes one step towards submitting the open batch, which is due once it is `kBatchTime` old and
// the device has reached the last submission before it.
void WatchBatch(SchedulerLock& guard, HardwareQueue& hardware) HALYARD_SCHEDULING {
  const driver::Clock::time_point due = hardware.batch_start + kBatchTime;
  if (driver::Clock::now() < due) {
    hardware.watcher_times_batch = true;
    hardware.watcher_wake.Wait(scheduling_mutex, due);
    hardware.watcher_times_batch = false;
    return;
  }
  guard.Keep(hardware.scheduler.shared_from_this());
  const uint64_t oldest = hardware.in_flight.front()->ticket;
  if (hardware.completed_ticket + 2 >= hardware.issued_ticket) {
    hardware.scheduler.SubmitBatch(guard, hardware);
    if (oldest > hardware.urgent_ticket) return;
    return hardware.scheduler.Await(guard, hardware, oldest, {}, {});
  }
  const uint64_t last_but_one = hardware.issued_ticket - 2;
  const uint64_t ticket =
      oldest <= hardware.urgent_ticket ? std::min(oldest, last_but_one) : last_but_one;
  hardware.scheduler.Await(guard, hardware, ticket, {}, kTick);
}

}  // namespace

void Watch(HardwareQueue& hardware) {
  const CallbackScope scope;
  if (hardware.uses_batches)
    prctl(PR_SET_TIMERSLACK, 1);  // Linux's default would add 50 µs to a batch.
  uint64_t seen_ticket = 0;       // The newest ticket at the last tick.
  int quiet_ticks = 0;
  bool rested = true;
  for (;;) {
    SchedulerLock guard;
    if (!hardware.has_watcher) return;

    const Operation* oldest = hardware.in_flight.front();
    if (oldest != nullptr && hardware.has_open_batch) {
      WatchBatch(guard, hardware);
      Tick(guard, hardware);
      continue;
    }
    const bool urgent = oldest != nullptr && oldest->ticket <= hardware.urgent_ticket;
    if (urgent || (oldest != nullptr && rested && hardware.awaiting_threads == 0)) {
      // A user's thread will probably wait for work that is younger than a tick, so the watcher
      // only polls for that.
      const bool sleeps = urgent || oldest->ticket <= seen_ticket;
      const uint64_t ticket = urgent ? oldest->ticket : hardware.issued_ticket;
      seen_ticket = hardware.issued_ticket;
      rested = false;
      guard.Keep(hardware.scheduler.shared_from_this());
      hardware.scheduler.Await(guard, hardware, ticket, {},
                               sleeps ? kTick : std::chrono::milliseconds(0));
      Tick(guard, hardware);
      continue;
    }

    const bool quiet = oldest == nullptr && hardware.issued_ticket == seen_ticket;
    quiet_ticks = quiet ? quiet_ticks + 1 : 0;
    seen_ticket = hardware.issued_ticket;
    hardware.watcher_asleep = quiet_ticks > kTicksBeforeSleep && !hardware.tick_is_awaited;
    hardware.watcher_wake.Wait(scheduling_mutex, hardware.watcher_asleep
                                                     ? driver::Clock::time_point::max()
                                                     : driver::Clock::now() + kTick);
    hardware.watcher_asleep = false;
    rested = true;
    Tick(guard, hardware);
  }
}

}  // namespace halyard::internal
