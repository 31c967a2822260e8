// A ring of reusable events that are recorded on one stream. An event covers the ticket after which
// it was recorded and all earlier ones: once the event has passed, they are complete.

#ifndef HALYARD_DRIVERS_STREAM_EVENT_RING_H_
#define HALYARD_DRIVERS_STREAM_EVENT_RING_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// The caller of a function that returns a status must hold a `Vendor::Scope`.
template <typename Vendor>
class EventRing {
 public:
  using Event = typename Vendor::Event;
  using Stream = typename Vendor::Stream;

  explicit EventRing(const Vendor& vendor) : vendor_(vendor) {}

  uint64_t completed() const { return completed_; }

  // Creates the first events. Called from the thread that calls `Record`.
  void Prepare() { Reserve().IgnoreError(); }  // `Record` tries again.

  // Records an event on `stream`, whose last ticket is `ticket`. Called from one thread at a time.
  absl::Status Record(uint64_t ticket, Stream stream) {
    HALYARD_ASSIGN_OR_RETURN(const Event event, Reserve());
    HALYARD_RETURN_IF_ERROR(vendor_.RecordEvent(event, stream));
    driver::MutexLock lock(mutex_);
    At(++recorded_).ticket = ticket;
    return absl::OkStatus();
  }

  // Notes that `ticket` is complete, which the caller has learnt without an event.
  void Complete(uint64_t ticket) {
    driver::MutexLock lock(mutex_);
    completed_ = std::max(completed(), ticket);
    while (passed_ < recorded_ && At(passed_ + 1).ticket <= ticket) ++passed_;
  }

  // Makes the stream `other` wait for `ticket`, which must be complete or covered by an event.
  absl::Status EnqueueWait(uint64_t ticket, Stream other) {
    // The wait applies to the event's latest record, so the lock keeps the event from being reused.
    driver::MutexLock lock(mutex_);
    if (ticket <= completed_) return absl::OkStatus();
    // Find the first event that covers the ticket.
    uint64_t before = passed_;
    uint64_t number = recorded_;
    while (before + 1 < number) {
      const uint64_t middle = std::midpoint(before, number);
      (At(middle).ticket < ticket ? before : number) = middle;
    }
    return vendor_.WaitEvent(other, At(number).event.get());
  }

  // Updates `completed`, and returns true if every recorded event has passed. It queries the newest
  // event, which is most often the one awaited; then the oldest, in case nothing has changed; and
  // only then bisects.
  absl::StatusOr<bool> Query() {
    uint64_t unfinished = UINT64_MAX;  // The number of an event that was seen pending.
    Event event = nullptr;
    uint64_t number = 0;
    bool done = false;
    for (int round = 0;; ++round) {
      {
        driver::MutexLock lock(mutex_);
        if (done && number > passed_) {
          passed_ = number;
          completed_ = std::max(completed(), At(number).ticket);
        }
        if (round == 0) unfinished = recorded_ + 1;
        if (passed_ + 1 >= unfinished) return passed_ == recorded_;
        const uint64_t choices[] = {recorded_, passed_ + 1, (passed_ + unfinished) / 2};
        number = choices[std::min(round, 2)];
        event = At(number).event.get();
      }
      // The lock is not held, so that spinning never delays a submission. The event may be recorded
      // again meanwhile, but only after this record has passed.
      HALYARD_ASSIGN_OR_RETURN(done, vendor_.QueryEvent(event));
      if (!done) unfinished = number;
    }
  }

 private:
  struct Slot {
    Owned<Vendor, Event> event;
    uint64_t ticket = 0;
  };

  // Returns the event to record next, and grows the ring if none is free.
  absl::StatusOr<Event> Reserve() {
    if (const Event event = FreeEvent()) return event;
    HALYARD_RETURN_IF_ERROR(Query().status());
    if (const Event event = FreeEvent()) return event;
    HALYARD_RETURN_IF_ERROR(Grow());
    return FreeEvent();
  }

  size_t IndexOf(uint64_t number) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return (number - origin_) % ring_.size();
  }

  Slot& At(uint64_t number) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return ring_[IndexOf(number)]; }

  // Returns null if all events are in flight.
  Event FreeEvent() {
    driver::MutexLock lock(mutex_);
    return recorded_ - passed_ < ring_.size() ? At(recorded_ + 1).event.get() : nullptr;
  }

  absl::Status Grow() {
    constexpr size_t kGrowth = 128;
    std::vector<Slot> added(kGrowth);
    for (Slot& slot : added) {
      HALYARD_ASSIGN_OR_RETURN(slot.event, vendor_.CreateEvent());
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

  // Records are numbered from 1. Numbers in (`passed_`, `recorded_`] are in flight in `ring_`.
  driver::Mutex mutex_;
  std::vector<Slot> ring_ ABSL_GUARDED_BY(mutex_);
  uint64_t origin_ ABSL_GUARDED_BY(mutex_) = 1;  // A number that maps to `ring_[0]`.
  uint64_t recorded_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t passed_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<uint64_t> completed_ = 0;  // Changes only under `mutex_`.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_EVENT_RING_H_
