// Tracks which of a stream's tickets are complete. An event costs about as much as a launch, so one
// is recorded after a ticket only on request, or when a thread polls or waits. An event covers all
// earlier tickets too.
//
// If the vendor can tell that a stream is idle, the last ticket needs no event. It gets one only if
// more work follows before it is known to be complete.
//
// Recording an event blocks while the stream is full, so a thread that polls or waits records none
// on a stream that may be full. Either it finds the stream idle, or a submission records the event.

#ifndef HALYARD_DRIVERS_STREAM_TIMELINE_H_
#define HALYARD_DRIVERS_STREAM_TIMELINE_H_

#include <atomic>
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

// The caller of a function that returns a status must hold a `Vendor::Scope`.
template <typename Vendor>
class Timeline {
 public:
  using Stream = typename Vendor::Stream;

  explicit Timeline(const Vendor& vendor) : vendor_(vendor) {}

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
    if (event_requested_) HALYARD_RETURN_IF_ERROR(RecordEventLocked());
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

  bool IsCovered(uint64_t ticket) const { return ticket <= covered_ || ticket <= completed(); }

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
      HALYARD_ASSIGN_OR_RETURN(const bool events_passed, events_.Query());
      const uint64_t ticket = issued_;
      if (IsCovered(ticket)) return absl::OkStatus();
      event_requested_ = true;  // A stream that always gets more work is never idle.
      if (!events_passed) return absl::OkStatus();
      const absl::StatusOr<bool> is_idle =
          UnlessInNative([this] { return vendor_.QueryStream(stream()); }).value_or(false);
      if (is_idle.value_or(false)) events_.Complete(ticket);
      return is_idle.status();
    } else {
      HALYARD_RETURN_IF_ERROR(TryRecordEvent());
      return UseEvents([this] { return events_.Query().status(); }).value_or(absl::OkStatus());
    }
  }

  absl::Status RecordEventLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    event_requested_ = false;
    const uint64_t ticket = issued_;
    if (IsCovered(ticket)) return absl::OkStatus();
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
  Owned<Vendor, Stream> stream_;  // Other threads read it only once a ticket has been issued.
  EventRing<Vendor> events_{vendor_};

  // Keeps an event from being recorded in the middle of a submission.
  driver::Mutex mutex_;
  std::atomic<uint64_t> issued_ = 0;  // Changes only under `mutex_`, as does `covered_`.
  std::atomic<uint64_t> covered_ = 0;
  std::atomic<bool> event_requested_ = false;  // Record one before the next submission.
  Backlog backlog_ ABSL_GUARDED_BY(mutex_);

  std::atomic<bool> in_native_ = false;
  std::atomic<int> active_calls_ = 0;  // Counts the running calls of `UnlessInNative`.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_TIMELINE_H_
