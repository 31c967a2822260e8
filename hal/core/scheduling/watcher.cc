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

}  // namespace

void Watch(HardwareQueue& hardware) {
  const CallbackScope scope;
  uint64_t seen_ticket = 0;  // The newest ticket at the last tick.
  int quiet_ticks = 0;
  bool rested = true;
  for (;;) {
    SchedulerLock guard;
    if (!hardware.has_watcher) return;

    const Operation* oldest = hardware.in_flight.front();
    const bool urgent = oldest != nullptr && oldest->ticket <= hardware.urgent_ticket;
    if (urgent || (oldest != nullptr && rested && hardware.awaiting_threads == 0)) {
      // A user's thread will probably wait for work that is younger than a tick, so the watcher
      // only polls for that.
      const bool sleeps = urgent || oldest->ticket <= seen_ticket;
      const uint64_t ticket = urgent ? oldest->ticket : hardware.submitted_ticket();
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
