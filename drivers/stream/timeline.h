// A stream's progress. An event costs about as much as a launch, so a ticket gets one, its mark,
// only when it is asked for or when someone looks. A mark stands for all the tickets before it too.
//
// Where the vendor can tell that a stream is idle, the last ticket needs no mark: it gets one only
// when more work follows before it is known to be complete.
//
// Recording a mark blocks while the stream is full, so a thread that polls or waits records none on
// a stream that may be. It learns that the stream is idle, or else the submission records the mark.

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

// The functions that give a status need a scope.
template <typename Vendor>
class Timeline {
 public:
  using Stream = typename Vendor::Stream;

  explicit Timeline(const Vendor& vendor) : vendor_(vendor) {}

  // Makes the stream, before the first ticket.
  absl::Status Start(StreamPurpose purpose) {
    HALYARD_ASSIGN_OR_RETURN(stream_, vendor_.CreateStream(purpose));
    return absl::OkStatus();
  }

  Stream stream() const { return stream_.get(); }

  // Makes the next ticket of what `enqueue` puts on the stream, and adds to the backlog that it is
  // given. After an error none of it runs.
  template <typename Enqueue>
  absl::Status Issue(Enqueue enqueue) {
    driver::MutexLock lock(mutex_);
    if (issued_ == 0) events_.Prepare();  // The first mark may come when nothing may allocate.
    if (event_requested_) HALYARD_RETURN_IF_ERROR(RecordEventLocked());
    backlog_.Update(issued_, completed());
    if (absl::Status status = enqueue(backlog_); !status.ok()) {
      // The core now lets go of memory that the part already enqueued may use.
      HALYARD_RETURN_IF_ERROR(Synchronize());
      return status;
    }
    ++issued_;
    // If this fails the device is lost, which the next poll meets too.
    if (!Vendor::kQueriesStreams && MayBeFull()) RecordEventLocked().IgnoreError();
    return absl::OkStatus();
  }

  // As `Streams::WhileIdle`. Needs no scope.
  void WhileIdle(absl::FunctionRef<void()> body) {
    driver::MutexLock lock(mutex_);
    if (completed() < issued_) {
      const typename Vendor::Scope scope(vendor_);
      Synchronize().IgnoreError();  // A lost device is idle too.
    }
    body();
  }

  // Within `Issue`, calls code that may capture the stream, which a query would spoil.
  template <typename Native>
  void RunNative(Native& native) {
    in_native_ = true;
    while (active_calls_ != 0) std::this_thread::yield();
    native(stream());
    in_native_ = false;
    in_native_.notify_all();
  }

  // Sees to it that the last ticket is reported without waiting for later ones. Needs no scope.
  void RequestEvent() {
    if constexpr (Vendor::kQueriesStreams) {
      event_requested_ = true;
    } else if (!IsCovered(issued_)) {
      const typename Vendor::Scope scope(vendor_);
      EnsureEvent(issued_).IgnoreError();  // The next poll meets the same loss.
    }
  }

  // Sees to it that a mark stands for the ticket. Not within any `Issue`, whose lock it may take.
  absl::Status EnsureEvent(uint64_t ticket) {
    if (IsCovered(ticket)) return absl::OkStatus();
    driver::MutexLock lock(mutex_);
    return IsCovered(ticket) ? absl::OkStatus() : RecordEventLocked();
  }

  // Marks the last ticket, or leaves that to the next submission if it could block: while one is
  // under way, or the stream may be full.
  absl::Status TryRecordEvent() {
    if (IsCovered(issued_)) return absl::OkStatus();
    event_requested_ = true;
    if (!mutex_.TryLock()) return absl::OkStatus();
    absl::Status status = MayBeFull() ? absl::OkStatus() : RecordEventLocked();
    mutex_.Unlock();
    return status;
  }

  bool IsCovered(uint64_t ticket) const { return ticket <= covered_ || ticket <= completed(); }

  // A ticket that was found complete.
  uint64_t completed() const { return events_.completed(); }

  // Makes another stream wait for a ticket that is marked.
  absl::Status EnqueueWait(uint64_t ticket, Stream other) {
    for (;; in_native_.wait(true)) {
      if (std::optional<absl::Status> status = TryEnqueueWait(ticket, other))
        return *std::move(status);
    }
  }

  // The same, but gives nothing if it would have to wait for the end of `RunNative`.
  std::optional<absl::Status> TryEnqueueWait(uint64_t ticket, Stream other) {
    if (ticket <= completed()) return absl::OkStatus();
    return UseEvents([&] { return events_.EnqueueWait(ticket, other); });
  }

  // The highest ticket that is complete.
  absl::StatusOr<uint64_t> Poll() {
    if (absl::Status status = UpdateCompleted(); !status.ok()) {
      if (absl::IsDataLoss(status)) return status;
      // The core would take the error to mean that the work has stopped.
      HALYARD_RETURN_IF_ERROR(Synchronize());
    }
    return completed();
  }

 private:
  // Gives the result of a call that would spoil a capture, or nothing while the stream is lent.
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
      event_requested_ = true;  // A stream that is fed all the time is never idle.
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
    // The work is under way, so short of a loss the ticket has to end somehow.
    if (!events_.Record(ticket, stream()).ok()) return Synchronize();
    covered_ = ticket;
    backlog_.Add(1);
    return absl::OkStatus();
  }

  // Waits for all the tickets. If even that fails the device is lost, whatever the vendor calls it.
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

  // Keeps a mark out of the middle of a submission.
  driver::Mutex mutex_;
  std::atomic<uint64_t> issued_ = 0;  // Changes only under `mutex_`, as does `covered_`.
  std::atomic<uint64_t> covered_ = 0;
  std::atomic<bool> event_requested_ = false;  // Before more work goes on the stream.
  Backlog backlog_ ABSL_GUARDED_BY(mutex_);

  std::atomic<bool> in_native_ = false;
  std::atomic<int> active_calls_ = 0;  // The calls of `UnlessInNative` that are under way.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_TIMELINE_H_
