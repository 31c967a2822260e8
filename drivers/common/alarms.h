// Sleeping until a ticket is complete. A vendor's own waits have no timeout, and spin unless the
// context, which is shared with the rest of the process, says otherwise. So a sleeper sets an
// alarm: a side stream that waits for the ticket and then runs a host function.

#ifndef HALYARD_DRIVERS_COMMON_ALARMS_H_
#define HALYARD_DRIVERS_COMMON_ALARMS_H_

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/common/tickets.h"
#include "drivers/common/vendor.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

template <typename Vendor>
class Alarms {
 public:
  Alarms(const Vendor& vendor, Tickets<Vendor>& tickets) : vendor_(vendor), tickets_(tickets) {}

  ~Alarms() {
    const typename Vendor::Scope scope(vendor_);
    for (const Alarm& alarm : alarms_) {
      // Its host function may be still to come. After an error it never does.
      if (alarm.stream) vendor_.Synchronize(alarm.stream.get()).IgnoreError();
    }
  }

  // As `driver::Queue::Wait`. Needs a scope.
  absl::StatusOr<uint64_t> Wait(uint64_t ticket, driver::Clock::time_point deadline) {
    for (;;) {
      const uint64_t rings_before = rings();
      // Alarms stay silent when the device is lost, so this also follows each timeout.
      HALYARD_ASSIGN_OR_RETURN(const uint64_t completed, tickets_.Poll());
      const driver::Clock::time_point now = driver::Clock::now();
      if (completed >= ticket || now >= deadline) return completed;

      constexpr auto kNap = std::chrono::microseconds(500);
      const bool will_ring = tickets_.IsMarked(ticket) && RingsBy(ticket);
      const driver::Clock::time_point until = will_ring ? deadline : std::min(deadline, now + kNap);
      driver::MutexLock lock(mutex_);
      if (rings_ == rings_before) rung_.Wait(mutex_, until);
    }
  }

 private:
  struct Alarm {
    Alarms* owner;
    uint64_t ticket = 0;  // 0 while it is not set. Guarded by the owner's mutex.
    Owned<Vendor, typename Vendor::Stream> stream = {};  // For the thread that sets the ticket.
  };

  uint64_t rings() {
    driver::MutexLock lock(mutex_);
    return rings_;
  }

  // Sees to it that an alarm rings no later than the ticket is complete. False if none can.
  bool RingsBy(uint64_t ticket) {
    Alarm* idle = nullptr;
    {
      driver::MutexLock lock(mutex_);
      for (Alarm& alarm : alarms_) {
        if (alarm.ticket != 0 && alarm.ticket <= ticket) return true;
        if (alarm.ticket == 0 && idle == nullptr) idle = &alarm;
      }
      if (idle == nullptr) return false;
      idle->ticket = ticket;
    }
    // The vendor may wait for host functions here, so their mutex must be free.
    if (Set(*idle, ticket).ok()) return true;
    driver::MutexLock lock(mutex_);
    idle->ticket = 0;
    rung_.NotifyAll();  // Others may be counting on it.
    return false;
  }

  absl::Status Set(Alarm& alarm, uint64_t ticket) {
    if (!alarm.stream) {
      HALYARD_ASSIGN_OR_RETURN(alarm.stream, vendor_.CreateStream(StreamPurpose::kAlarm));
    }
    HALYARD_RETURN_IF_ERROR(tickets_.Precede(ticket, alarm.stream.get()));
    return vendor_.template LaunchHostFunction<&Ring>(alarm.stream.get(), &alarm);
  }

  static void Ring(void* data) {
    Alarm& alarm = *static_cast<Alarm*>(data);
    Alarms& self = *alarm.owner;
    driver::MutexLock lock(self.mutex_);
    alarm.ticket = 0;
    ++self.rings_;
    self.rung_.NotifyAll();
  }

  const Vendor& vendor_;
  Tickets<Vendor>& tickets_;
  driver::Mutex mutex_;
  driver::Condition rung_;
  uint64_t rings_ ABSL_GUARDED_BY(mutex_) = 0;
  // One cannot be brought forward, so the second serves a sleeper that wants an earlier ticket.
  std::array<Alarm, 2> alarms_ = {{{this}, {this}}};
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_ALARMS_H_
