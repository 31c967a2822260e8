// Sleeping until a ticket is complete. A vendor's own waits have no timeout, and spin unless the
// context, which is shared with the rest of the process, says otherwise. So a sleeper sets an
// alarm: a side stream that waits for the ticket and then runs a host function.

#ifndef HALYARD_DRIVERS_STREAM_ALARMS_H_
#define HALYARD_DRIVERS_STREAM_ALARMS_H_

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/stream/tickets.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// The alarms of all the queues of one device.
template <typename Vendor>
class Alarms {
 public:
  explicit Alarms(const Vendor& vendor) : vendor_(vendor) {
    driver::MutexLock lock(mutex_);
    next_ = first_;
    first_ = this;
  }

  ~Alarms() {
    const typename Vendor::Scope scope(vendor_);
    for (const Alarm& alarm : alarms_) {
      // Its host function may be still to come, and this library may be unloaded next.
      if (alarm.stream) vendor_.Synchronize(alarm.stream.get()).IgnoreError();
    }
    driver::MutexLock lock(mutex_);
    Alarms** link = &first_;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  // As `driver::Queue::Wait`. Needs a scope.
  absl::StatusOr<uint64_t> Wait(Tickets<Vendor>& tickets, uint64_t ticket,
                                driver::Clock::time_point deadline) {
    for (;;) {
      const uint64_t rings_before = rings();
      // Alarms stay silent when the device is lost, so this also follows each timeout.
      HALYARD_ASSIGN_OR_RETURN(const uint64_t completed, tickets.Poll());
      const driver::Clock::time_point now = driver::Clock::now();
      if (completed >= ticket || now >= deadline) return completed;

      if (!tickets.IsMarked(ticket)) HALYARD_RETURN_IF_ERROR(tickets.TryMark());
      constexpr auto kNap = std::chrono::microseconds(500);
      const bool will_ring = tickets.IsMarked(ticket) && RingsBy(tickets, ticket);
      const driver::Clock::time_point until = will_ring ? deadline : std::min(deadline, now + kNap);
      driver::MutexLock lock(mutex_);
      if (rings_ == rings_before) rung_.Wait(mutex_, until);
    }
  }

 private:
  struct Alarm {
    const Tickets<Vendor>* tickets ABSL_GUARDED_BY(mutex_) = nullptr;  // Null while it is not set.
    uint64_t ticket ABSL_GUARDED_BY(mutex_) = 0;
    Owned<Vendor, typename Vendor::Stream> stream = {};  // For the thread that sets it.
  };

  uint64_t rings() {
    driver::MutexLock lock(mutex_);
    return rings_;
  }

  // Sees to it that an alarm rings no later than the ticket is complete. False if none can. One
  // cannot be brought forward, so a sleeper that wants an earlier ticket takes another.
  bool RingsBy(Tickets<Vendor>& tickets, uint64_t ticket) {
    Alarm* idle = nullptr;
    {
      driver::MutexLock lock(mutex_);
      for (Alarm& alarm : alarms_) {
        if (alarm.tickets == &tickets && alarm.ticket <= ticket) return true;
        if (alarm.tickets == nullptr && idle == nullptr) idle = &alarm;
      }
      if (idle == nullptr) return false;
      idle->tickets = &tickets;
      idle->ticket = ticket;
    }
    // The vendor may wait for host functions here, so their mutex must be free.
    if (Set(*idle, tickets, ticket).ok()) return true;
    driver::MutexLock lock(mutex_);
    idle->tickets = nullptr;
    rung_.NotifyAll();  // Others may be counting on it.
    return false;
  }

  absl::Status Set(Alarm& alarm, Tickets<Vendor>& tickets, uint64_t ticket) {
    if (!alarm.stream) {
      HALYARD_ASSIGN_OR_RETURN(alarm.stream, vendor_.CreateStream(StreamPurpose::kAlarm));
    }
    HALYARD_RETURN_IF_ERROR(
        tickets.TryPrecede(ticket, alarm.stream.get()).value_or(absl::CancelledError()));
    return vendor_.template LaunchHostFunction<&Ring>(alarm.stream.get(), &alarm);
  }

  // After a loss nothing can wait for this, nor tell whether it is still to come. So it looks the
  // alarm up among those that exist.
  static void Ring(void* address) {
    driver::MutexLock lock(mutex_);
    for (Alarms* owner = first_; owner != nullptr; owner = owner->next_) {
      for (Alarm& alarm : owner->alarms_) {
        if (&alarm != address) continue;
        alarm.tickets = nullptr;
        ++owner->rings_;
        owner->rung_.NotifyAll();
      }
    }
  }

  static inline constinit driver::Mutex mutex_;
  static inline constinit Alarms* first_ ABSL_GUARDED_BY(mutex_) = nullptr;

  const Vendor& vendor_;
  Alarms* next_ ABSL_GUARDED_BY(mutex_) = nullptr;
  driver::Condition rung_;
  uint64_t rings_ ABSL_GUARDED_BY(mutex_) = 0;
  std::array<Alarm, kAlarmCount> alarms_ = {};
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_ALARMS_H_
