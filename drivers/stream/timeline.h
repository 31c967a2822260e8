// Tracks which of a stream's tickets are complete. An event costs about as much as a launch, so one
// is recorded after a ticket only on request, or when a thread polls or waits. An event covers all
// earlier tickets too.
//
// If the vendor can tell that a stream is idle, the last ticket needs no event. It gets one only if
// more work follows before it is known to be complete.
//
// Where it can, the stream then writes the ticket to a word of host memory in place of that event,
// and pollers read the word. The vendor's scheduler does not see a wait for a word, so a queue that
// another queue has once waited for goes back to events.
//
// Recording an event blocks while the stream is full, so a thread that polls or waits records none
// on a stream that may be full. Either it finds the stream idle, or a submission records the event.

#ifndef HALYARD_DRIVERS_STREAM_TIMELINE_H_
#define HALYARD_DRIVERS_STREAM_TIMELINE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "drivers/stream/backlog.h"
#include "drivers/stream/event_ring.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// It has a cache line of its own, since the GPU writes it while the host reads it.
struct alignas(64) SignalWord {
  std::atomic<uint64_t> ticket = 0;
};

// The caller of a function that returns a status must hold a `Vendor::Scope`.
template <typename Vendor>
class Timeline {
 public:
  using Stream = typename Vendor::Stream;

  // `word` is in pinned memory, or null.
  Timeline(const Vendor& vendor, SignalWord* word)
      : vendor_(vendor), word_(word), writes_word_(word != nullptr) {}

  // Creates the stream. Called before the first `Issue`.
  absl::Status Start(StreamPurpose purpose) {
    HALYARD_ASSIGN_OR_RETURN(stream_, vendor_.CreateStream(purpose));
    return absl::OkStatus();
  }

  Stream stream() const { return stream_.get(); }

  // Issues the next ticket. `enqueue` puts the work on the stream, and counts its commands in the
  // `Backlog` that it is given. If an error is returned, none of that work is still running.
  template <typename Enqueue>
  absl::Status Issue(Enqueue enqueue) {
    driver::MutexLock lock(mutex_);
    if (issued_ == 0) events_.Prepare();  // Later calls may not be allowed to allocate.
    if (event_requested_) HALYARD_RETURN_IF_ERROR(MarkLocked());
    backlog_.Update(issued_, completed());
    if (absl::Status status = enqueue(backlog_); !status.ok()) {
      // After an error the core releases memory that the commands enqueued so far may use.
      HALYARD_RETURN_IF_ERROR(Synchronize());
      return status;
    }
    ++issued_;
    // This fails only on a lost device, which the next poll reports.
    if (!Vendor::kQueriesStreams && MayBeFull()) RecordEventLocked().IgnoreError();
    return absl::OkStatus();
  }

  // Implements `Streams::WhileIdle`. The caller needs no `Vendor::Scope`.
  void WhileIdle(absl::FunctionRef<void()> body) {
    driver::MutexLock lock(mutex_);
    if (completed() < issued_) {
      const typename Vendor::Scope scope(vendor_);
      Synchronize().IgnoreError();  // A lost device is idle too.
    }
    body();
  }

  // Calls `native` with the stream, from within `Issue`. That code may capture the stream, so
  // queries, which would invalidate the capture, are held off meanwhile.
  template <typename Native>
  void RunNative(Native& native) {
    in_native_ = true;
    while (active_calls_ != 0) std::this_thread::yield();
    native(stream());
    in_native_ = false;
    in_native_.notify_all();
  }

  // Makes sure that the last ticket is reported without waiting for later ones. Needs no `Scope`.
  void RequestEvent() {
    if constexpr (Vendor::kQueriesStreams) {
      event_requested_ = true;
    } else if (!IsCovered(issued_)) {
      const typename Vendor::Scope scope(vendor_);
      EnsureEvent(issued_).IgnoreError();  // The next poll reports a device loss.
    }
  }

  // Makes sure that an event covers `ticket`. It may take the lock that `Issue` holds, so it must
  // not be called from within any timeline's `Issue`.
  absl::Status EnsureEvent(uint64_t ticket) {
    if (writes_word_) writes_word_ = false;
    if (IsCovered(ticket)) return absl::OkStatus();
    driver::MutexLock lock(mutex_);
    return IsCovered(ticket) ? absl::OkStatus() : RecordEventLocked();
  }

  // Records an event after the last ticket. If that could block, because a submission is under way
  // or the stream may be full, the next submission records the event instead.
  absl::Status TryRecordEvent() {
    if (IsCovered(issued_)) return absl::OkStatus();
    event_requested_ = true;
    if (!mutex_.TryLock()) return absl::OkStatus();
    absl::Status status = MayBeFull() ? absl::OkStatus() : RecordEventLocked();
    mutex_.Unlock();
    return status;
  }

  bool IsCovered(uint64_t ticket) const {
    return ticket <= covered_ || ticket <= written_ || ticket <= completed();
  }

  // Returns the highest ticket known to be complete, without asking the vendor.
  uint64_t completed() const { return events_.completed(); }

  // Makes the stream `other` wait for `ticket`, for which `IsCovered` must be true.
  absl::Status EnqueueWait(uint64_t ticket, Stream other) {
    for (;; in_native_.wait(true)) {
      if (std::optional<absl::Status> status = TryEnqueueWait(ticket, other))
        return *std::move(status);
    }
  }

  // Like `EnqueueWait`, but returns nullopt instead of waiting for `RunNative` to end.
  std::optional<absl::Status> TryEnqueueWait(uint64_t ticket, Stream other) {
    if (ticket <= completed()) return absl::OkStatus();
    if constexpr (Vendor::kHasSignalWords) {
      if (ticket <= written_ && ticket != covered_)
        return vendor_.WaitForWord(other, word_address(), ticket);
    }
    return UseEvents([&] { return events_.EnqueueWait(ticket, other); });
  }

  // Asks the vendor for progress, and returns the highest complete ticket.
  absl::StatusOr<uint64_t> Poll() {
    if (absl::Status status = UpdateCompleted(); !status.ok()) {
      if (absl::IsDataLoss(status)) return status;
      // The core would take an error to mean that the work has stopped, so wait for it instead.
      HALYARD_RETURN_IF_ERROR(Synchronize());
    }
    return completed();
  }

 private:
  // Returns the result of `call`, which would invalidate a capture, or nullopt during `RunNative`.
  template <typename Call>
  auto UnlessInNative(Call call) {
    std::optional<decltype(call())> result;
    ++active_calls_;
    if (!in_native_) result = call();
    --active_calls_;
    return result;
  }

  template <typename Call>
  std::optional<absl::Status> UseEvents(Call call) {
    return Vendor::kCaptureCoversEvents ? UnlessInNative(call) : call();
  }

  bool MayBeFull() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return backlog_.commands() >= Vendor::kNonBlockingBacklog;
  }

  absl::Status UpdateCompleted() {
    if constexpr (Vendor::kQueriesStreams) {
      static_assert(!Vendor::kCaptureCoversEvents);
      if (word_ != nullptr && word_->ticket > completed()) events_.Complete(word_->ticket);
      HALYARD_ASSIGN_OR_RETURN(const bool events_passed, events_.Query());
      const uint64_t ticket = issued_;
      if (ticket <= covered_ || ticket <= completed()) return absl::OkStatus();
      event_requested_ = true;  // A stream that always gets more work is never idle.
      if (!events_passed || (written_ > completed() && !IsTimeToCheckForLoss()))
        return absl::OkStatus();
      const absl::StatusOr<bool> is_idle =
          UnlessInNative([this] { return vendor_.QueryStream(stream()); }).value_or(false);
      if (is_idle.value_or(false)) events_.Complete(ticket);
      return is_idle.status();
    } else {
      HALYARD_RETURN_IF_ERROR(TryRecordEvent());
      return UseEvents([this] { return events_.Query().status(); }).value_or(absl::OkStatus());
    }
  }

  // While a word is awaited the stream cannot be idle, but only the vendor knows of a lost device.
  bool IsTimeToCheckForLoss() {
    constexpr auto kInterval = std::chrono::microseconds(100);
    const driver::Clock::time_point now = driver::Clock::now();
    if (now < next_loss_check_.load(std::memory_order_relaxed)) return false;
    next_loss_check_.store(now + kInterval, std::memory_order_relaxed);
    return true;
  }

  uint64_t word_address() const { return reinterpret_cast<uint64_t>(word_); }

  // Returns true if the stream will write `ticket` to the word.
  bool WriteWordLocked(uint64_t ticket) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if constexpr (Vendor::kHasSignalWords) {
      if (writes_word_ && vendor_.WriteWord(stream(), word_address(), ticket).ok()) {
        written_ = ticket;
        backlog_.Add(1);
        return true;
      }
      writes_word_ = false;
    }
    return false;
  }

  absl::Status MarkLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    event_requested_ = false;
    return IsCovered(issued_) || WriteWordLocked(issued_) ? absl::OkStatus() : RecordEventLocked();
  }

  // The word is written too, so that a wait for it never lasts longer than one for an event would.
  absl::Status RecordEventLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    event_requested_ = false;
    const uint64_t ticket = issued_;
    if (IsCovered(ticket)) return absl::OkStatus();
    WriteWordLocked(ticket);
    // The work is already running, so if no event can be recorded, wait for it here.
    if (!events_.Record(ticket, stream()).ok()) return Synchronize();
    covered_ = ticket;
    backlog_.Add(1);
    return absl::OkStatus();
  }

  // Waits for all issued tickets. Any failure counts as a device loss, whatever the vendor's code.
  absl::Status Synchronize() {
    const uint64_t ticket = issued_;
    const absl::Status status = vendor_.Synchronize(stream());
    if (!status.ok()) return absl::DataLossError(status.message());
    events_.Complete(ticket);
    return absl::OkStatus();
  }

  const Vendor& vendor_;
  SignalWord* const word_;
  std::atomic<bool> writes_word_;
  std::atomic<driver::Clock::time_point> next_loss_check_;
  Owned<Vendor, Stream> stream_;  // Other threads read it only once a ticket has been issued.
  EventRing<Vendor> events_{vendor_};

  // Keeps an event from being recorded in the middle of a submission.
  driver::Mutex mutex_;
  std::atomic<uint64_t> issued_ = 0;   // Changes only under `mutex_`, as do the next two.
  std::atomic<uint64_t> covered_ = 0;  // By an event.
  std::atomic<uint64_t> written_ = 0;  // The last ticket that the stream will write to the word.
  std::atomic<bool> event_requested_ = false;  // Record one before the next submission.
  Backlog backlog_ ABSL_GUARDED_BY(mutex_);

  std::atomic<bool> in_native_ = false;
  std::atomic<int> active_calls_ = 0;  // Counts the running calls of `UnlessInNative`.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_TIMELINE_H_
