// A stream's progress, as a ring of events: one for each ticket in flight.

#ifndef HALYARD_DRIVERS_COMMON_TICKETS_H_
#define HALYARD_DRIVERS_COMMON_TICKETS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/common/vendor.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// Every function needs a scope. One thread at a time calls `Reserve` and `Record`.
template <typename Vendor>
class Tickets {
 public:
  using Event = typename Vendor::Event;
  using Stream = typename Vendor::Stream;

  explicit Tickets(const Vendor& vendor) : vendor_(vendor) {}

  // The event for the next ticket.
  absl::StatusOr<Event> Reserve() {
    if (const Event event = FreeEvent()) return event;
    HALYARD_RETURN_IF_ERROR(Poll().status());
    if (const Event event = FreeEvent()) return event;
    HALYARD_RETURN_IF_ERROR(Grow());
    return FreeEvent();
  }

  // Ends the next ticket at the stream's present end.
  absl::Status Record(Event reserved, Stream stream) {
    HALYARD_RETURN_IF_ERROR(vendor_.RecordEvent(reserved, stream));
    driver::MutexLock lock(mutex_);
    ++recorded_;
    return absl::OkStatus();
  }

  // Makes another stream wait for a recorded ticket.
  absl::Status Precede(uint64_t ticket, Stream stream) {
    // The wait takes the event's latest record, so the ticket must not give it up meanwhile.
    driver::MutexLock lock(mutex_);
    return ticket <= completed_ ? absl::OkStatus() : vendor_.WaitEvent(stream, EventOf(ticket));
  }

  // The highest ticket that is complete. It asks about the newest, which is most often the one
  // wanted; then about the oldest, in case nothing has changed; and only then bisects.
  absl::StatusOr<uint64_t> Poll() {
    uint64_t unfinished = UINT64_MAX;  // A ticket that has been seen running.
    Event event = nullptr;
    uint64_t ticket = 0;
    bool done = false;
    for (int round = 0;; ++round) {
      {
        driver::MutexLock lock(mutex_);
        if (done) completed_ = std::max(completed_, ticket);
        if (round == 0) unfinished = recorded_ + 1;
        if (completed_ + 1 >= unfinished) return completed_;
        const uint64_t choices[] = {recorded_, completed_ + 1, (completed_ + unfinished) / 2};
        ticket = choices[std::min(round, 2)];
        event = EventOf(ticket);
      }
      // Without the lock, so that spinning never holds up a submission. The event may pass to a
      // later ticket meanwhile, but only once this one is complete, so "done" is always true.
      HALYARD_ASSIGN_OR_RETURN(done, vendor_.QueryEvent(event));
      if (!done) unfinished = ticket;
    }
  }

 private:
  size_t IndexOf(uint64_t ticket) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return (ticket - origin_) % ring_.size();
  }

  Event EventOf(uint64_t ticket) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return ring_[IndexOf(ticket)].get();
  }

  // Null if all are in flight.
  Event FreeEvent() {
    driver::MutexLock lock(mutex_);
    return recorded_ - completed_ < ring_.size() ? EventOf(recorded_ + 1) : nullptr;
  }

  absl::Status Grow() {
    constexpr size_t kGrowth = 128;
    std::vector<Owned<Vendor, Event>> added(kGrowth);
    for (auto& event : added) {
      HALYARD_ASSIGN_OR_RETURN(event, vendor_.CreateEvent());
    }
    driver::MutexLock lock(mutex_);
    if (!ring_.empty()) {
      const uint64_t oldest = recorded_ + 1 - ring_.size();
      std::ranges::rotate(ring_, ring_.begin() + IndexOf(oldest));
      origin_ = oldest;
    }
    std::ranges::move(added, std::back_inserter(ring_));
    return absl::OkStatus();
  }

  const Vendor& vendor_;
  driver::Mutex mutex_;
  std::vector<Owned<Vendor, Event>> ring_ ABSL_GUARDED_BY(mutex_);
  uint64_t origin_ ABSL_GUARDED_BY(mutex_) = 1;  // A ticket whose event is the ring's first.
  uint64_t recorded_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t completed_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_TICKETS_H_
