// The events on one stream, each of which tells that a ticket is complete.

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

// The functions that give a status need a scope.
template <typename Vendor>
class EventRing {
 public:
  using Event = typename Vendor::Event;
  using Stream = typename Vendor::Stream;

  explicit EventRing(const Vendor& vendor) : vendor_(vendor) {}

  uint64_t completed() const { return completed_; }

  // Makes the first events. Called from the thread that may call `Record`.
  void Prepare() { Reserve().IgnoreError(); }  // `Record` tries again.

  // Marks the stream's last ticket. Called from one thread at a time.
  absl::Status Record(uint64_t ticket, Stream stream) {
    HALYARD_ASSIGN_OR_RETURN(const Event event, Reserve());
    HALYARD_RETURN_IF_ERROR(vendor_.RecordEvent(event, stream));
    driver::MutexLock lock(mutex_);
    At(++recorded_).ticket = ticket;
    return absl::OkStatus();
  }

  // Takes note of a ticket that was found complete in another way.
  void Complete(uint64_t ticket) {
    driver::MutexLock lock(mutex_);
    completed_ = std::max(completed(), ticket);
    while (passed_ < recorded_ && At(passed_ + 1).ticket <= ticket) ++passed_;
  }

  // Makes another stream wait for a ticket that is complete, or that a mark stands for.
  absl::Status EnqueueWait(uint64_t ticket, Stream other) {
    // The wait takes the event's latest record, so the mark must not give it up meanwhile.
    driver::MutexLock lock(mutex_);
    if (ticket <= completed_) return absl::OkStatus();
    // The first mark that stands for it.
    uint64_t before = passed_;
    uint64_t number = recorded_;
    while (before + 1 < number) {
      const uint64_t middle = std::midpoint(before, number);
      (At(middle).ticket < ticket ? before : number) = middle;
    }
    return vendor_.WaitEvent(other, At(number).event.get());
  }

  // Brings `completed` up to date, and gives whether every mark has been passed. It asks about the
  // newest, which is most often the one wanted; then about the oldest, in case nothing has changed;
  // and only then bisects.
  absl::StatusOr<bool> Query() {
    uint64_t unfinished = UINT64_MAX;  // A mark that has been seen running.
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
      // Without the lock, so that spinning never holds up a submission. The event may pass to a
      // later mark meanwhile, but only once this one has been passed.
      HALYARD_ASSIGN_OR_RETURN(done, vendor_.QueryEvent(event));
      if (!done) unfinished = number;
    }
  }

 private:
  struct Slot {
    Owned<Vendor, Event> event;
    uint64_t ticket = 0;
  };

  // The event for the next mark.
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

  // Null if all are in flight.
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

  // Marks are numbered from 1, and those in flight have the events of a ring.
  driver::Mutex mutex_;
  std::vector<Slot> ring_ ABSL_GUARDED_BY(mutex_);
  uint64_t origin_ ABSL_GUARDED_BY(mutex_) = 1;  // A mark whose event is the ring's first.
  uint64_t recorded_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t passed_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<uint64_t> completed_ = 0;  // Changes only under `mutex_`.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_EVENT_RING_H_
