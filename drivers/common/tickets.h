// A stream's progress. An event costs about as much as a launch, so a ticket gets one, its mark,
// only when it is asked for or when someone looks. A mark stands for all the tickets before it too.

#ifndef HALYARD_DRIVERS_COMMON_TICKETS_H_
#define HALYARD_DRIVERS_COMMON_TICKETS_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/common/vendor.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// The functions that give a status need a scope.
template <typename Vendor>
class Tickets {
 public:
  using Event = typename Vendor::Event;
  using Stream = typename Vendor::Stream;

  Tickets(const Vendor& vendor, Stream stream) : vendor_(vendor), stream_(stream) {}

  // Makes the next ticket of what `enqueue` puts on the stream. After an error none of it runs.
  template <typename Enqueue>
  absl::Status Issue(bool marked, Enqueue enqueue) {
    driver::MutexLock lock(stream_mutex_);
    if (absl::Status status = enqueue(); !status.ok()) {
      // The core now lets go of memory that the part already enqueued may use.
      HALYARD_RETURN_IF_ERROR(vendor_.Synchronize(stream_));
      return status;
    }
    ++issued_;
    return marked || mark_wanted_ ? MarkLocked() : absl::OkStatus();
  }

  // Marks the last ticket, if it is not yet.
  absl::Status Mark() {
    driver::MutexLock lock(stream_mutex_);
    return MarkLocked();
  }

  bool IsMarked(uint64_t ticket) const { return ticket <= marked_; }
  bool all_marked() const { return IsMarked(issued_); }

  // A ticket that was found complete.
  uint64_t completed() const { return completed_; }

  // Makes another stream wait for a ticket.
  absl::Status Precede(uint64_t ticket, Stream stream) {
    if (!IsMarked(ticket)) HALYARD_RETURN_IF_ERROR(Mark());
    // The wait takes the event's latest record, so the mark must not give it up meanwhile.
    driver::MutexLock lock(mutex_);
    if (ticket <= completed_) return absl::OkStatus();
    // The first mark that stands for it.
    uint64_t before = passed_;
    uint64_t mark = recorded_;
    while (before + 1 < mark) {
      const uint64_t middle = std::midpoint(before, mark);
      (At(middle).ticket < ticket ? before : mark) = middle;
    }
    return vendor_.WaitEvent(stream, At(mark).event.get());
  }

  // The highest ticket that is complete.
  absl::StatusOr<uint64_t> Poll() {
    if (!all_marked()) {
      // A submission may block for long, so it is asked for the mark and not waited for.
      mark_wanted_ = true;
      if (stream_mutex_.TryLock()) {
        const absl::Status status = MarkLocked();
        stream_mutex_.Unlock();
        HALYARD_RETURN_IF_ERROR(status);
      }
    }
    return Query();
  }

 private:
  struct Slot {
    Owned<Vendor, Event> event;
    uint64_t ticket = 0;
  };

  absl::Status MarkLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(stream_mutex_) {
    mark_wanted_ = false;
    const uint64_t ticket = issued_;
    if (IsMarked(ticket)) return absl::OkStatus();
    if (!Record(ticket).ok()) {
      // The work is under way, so short of a loss the ticket has to end somehow.
      HALYARD_RETURN_IF_ERROR(vendor_.Synchronize(stream_));
      driver::MutexLock lock(mutex_);
      completed_ = ticket;
      passed_ = recorded_;
    }
    marked_ = ticket;
    return absl::OkStatus();
  }

  absl::Status Record(uint64_t ticket) ABSL_EXCLUSIVE_LOCKS_REQUIRED(stream_mutex_) {
    HALYARD_ASSIGN_OR_RETURN(const Event event, Reserve());
    HALYARD_RETURN_IF_ERROR(vendor_.RecordEvent(event, stream_));
    driver::MutexLock lock(mutex_);
    At(++recorded_).ticket = ticket;
    return absl::OkStatus();
  }

  // The event for the next mark.
  absl::StatusOr<Event> Reserve() {
    if (const Event event = FreeEvent()) return event;
    HALYARD_RETURN_IF_ERROR(Query().status());
    if (const Event event = FreeEvent()) return event;
    HALYARD_RETURN_IF_ERROR(Grow());
    return FreeEvent();
  }

  // Asks about the newest mark, which is most often the one wanted; then about the oldest, in case
  // nothing has changed; and only then bisects.
  absl::StatusOr<uint64_t> Query() {
    uint64_t unfinished = UINT64_MAX;  // A mark that has been seen running.
    Event event = nullptr;
    uint64_t mark = 0;
    bool done = false;
    for (int round = 0;; ++round) {
      {
        driver::MutexLock lock(mutex_);
        if (done && mark > passed_) {
          passed_ = mark;
          completed_ = At(mark).ticket;
        }
        if (round == 0) unfinished = recorded_ + 1;
        if (passed_ + 1 >= unfinished) return completed();
        const uint64_t choices[] = {recorded_, passed_ + 1, (passed_ + unfinished) / 2};
        mark = choices[std::min(round, 2)];
        event = At(mark).event.get();
      }
      // Without the lock, so that spinning never holds up a submission. The event may pass to a
      // later mark meanwhile, but only once this one has been passed.
      HALYARD_ASSIGN_OR_RETURN(done, vendor_.QueryEvent(event));
      if (!done) unfinished = mark;
    }
  }

  size_t IndexOf(uint64_t mark) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return (mark - origin_) % ring_.size();
  }

  Slot& At(uint64_t mark) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return ring_[IndexOf(mark)]; }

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
  const Stream stream_;

  // Keeps a mark out of the middle of a submission. Taken before `mutex_`.
  driver::Mutex stream_mutex_;
  std::atomic<uint64_t> issued_ = 0;  // Changes only under `stream_mutex_`, as does `marked_`.
  std::atomic<uint64_t> marked_ = 0;
  std::atomic<bool> mark_wanted_ = false;

  // Marks are numbered from 1, and those in flight have the events of a ring.
  driver::Mutex mutex_;
  std::vector<Slot> ring_ ABSL_GUARDED_BY(mutex_);
  uint64_t origin_ ABSL_GUARDED_BY(mutex_) = 1;  // A mark whose event is the ring's first.
  uint64_t recorded_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t passed_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<uint64_t> completed_ = 0;  // Changes only under `mutex_`.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_TICKETS_H_
