// Lets a thread sleep until a ticket is complete. The vendor's own waits have no timeout, and they
// spin unless the context, which the whole process shares, is configured otherwise. So the thread
// enqueues a completion callback: a side stream waits for the ticket and then runs a host function
// that wakes the thread.

#ifndef HALYARD_DRIVERS_STREAM_HOST_NOTIFIER_H_
#define HALYARD_DRIVERS_STREAM_HOST_NOTIFIER_H_

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/stream/timeline.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// Owns the completion callbacks for all the queues of one device.
template <typename Vendor>
class HostNotifier {
 public:
  explicit HostNotifier(const Vendor& vendor) : vendor_(vendor) {
    driver::MutexLock lock(mutex_);
    next_ = first_;
    first_ = this;
  }

  ~HostNotifier() {
    const typename Vendor::Scope scope(vendor_);
    for (const Callback& callback : callbacks_) {
      // A callback may still be pending, and this library may be unloaded next.
      if (callback.stream) vendor_.Synchronize(callback.stream.get()).IgnoreError();
    }
    driver::MutexLock lock(mutex_);
    HostNotifier** link = &first_;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  // Implements `driver::Queue::Wait` for `timeline`. The caller must hold a `Vendor::Scope`.
  absl::StatusOr<uint64_t> Wait(Timeline<Vendor>& timeline, uint64_t ticket,
                                driver::Clock::time_point deadline) {
    for (;;) {
      const uint64_t notifications_before = notifications();
      // Callbacks do not run once the device is lost, so the loop also polls after a timeout.
      HALYARD_ASSIGN_OR_RETURN(const uint64_t completed, timeline.Poll());
      const driver::Clock::time_point now = driver::Clock::now();
      if (completed >= ticket || now >= deadline) return completed;

      if (!timeline.IsCovered(ticket)) HALYARD_RETURN_IF_ERROR(timeline.TryRecordEvent());
      constexpr auto kPollInterval = std::chrono::microseconds(500);
      const bool has_callback = timeline.IsCovered(ticket) && EnsureCallback(timeline, ticket);
      const driver::Clock::time_point until =
          has_callback ? deadline : std::min(deadline, now + kPollInterval);
      driver::MutexLock lock(mutex_);
      if (notifications_ == notifications_before) notified_.Wait(mutex_, until);
    }
  }

 private:
  struct Callback {
    const Timeline<Vendor>* timeline ABSL_GUARDED_BY(mutex_) = nullptr;  // Null while idle.
    uint64_t ticket ABSL_GUARDED_BY(mutex_) = 0;
    Owned<Vendor, typename Vendor::Stream> stream = {};  // Used only by the enqueuing thread.
  };

  uint64_t notifications() {
    driver::MutexLock lock(mutex_);
    return notifications_;
  }

  // Makes sure that a callback runs no later than the completion of `ticket`, and returns false if
  // none can. A pending callback cannot be moved earlier, so an earlier ticket takes another one.
  bool EnsureCallback(Timeline<Vendor>& timeline, uint64_t ticket) {
    Callback* idle = nullptr;
    {
      driver::MutexLock lock(mutex_);
      for (Callback& callback : callbacks_) {
        if (callback.timeline == &timeline && callback.ticket <= ticket) return true;
        if (callback.timeline == nullptr && idle == nullptr) idle = &callback;
      }
      if (idle == nullptr) return false;
      idle->timeline = &timeline;
      idle->ticket = ticket;
    }
    // The vendor may wait for host functions here, and they take `mutex_`, so it must be free.
    if (EnqueueCallback(*idle, timeline, ticket).ok()) return true;
    driver::MutexLock lock(mutex_);
    idle->timeline = nullptr;
    notified_.NotifyAll();  // Other threads may be relying on this callback.
    return false;
  }

  absl::Status EnqueueCallback(Callback& callback, Timeline<Vendor>& timeline, uint64_t ticket) {
    if (!callback.stream) {
      HALYARD_ASSIGN_OR_RETURN(callback.stream, vendor_.CreateStream(StreamPurpose::kCallback));
    }
    HALYARD_RETURN_IF_ERROR(
        timeline.TryEnqueueWait(ticket, callback.stream.get()).value_or(absl::CancelledError()));
    return vendor_.template LaunchHostFunction<&OnComplete>(callback.stream.get(), &callback);
  }

  // The host function. After a device loss, nothing can wait for it or tell whether it will still
  // run, so `address` may dangle. It is therefore looked up among the live callbacks.
  static void OnComplete(void* address) {
    driver::MutexLock lock(mutex_);
    for (HostNotifier* owner = first_; owner != nullptr; owner = owner->next_) {
      for (Callback& callback : owner->callbacks_) {
        if (&callback != address) continue;
        callback.timeline = nullptr;
        ++owner->notifications_;
        owner->notified_.NotifyAll();
      }
    }
  }

  static inline constinit driver::Mutex mutex_;
  static inline constinit HostNotifier* first_ ABSL_GUARDED_BY(mutex_) = nullptr;

  const Vendor& vendor_;
  HostNotifier* next_ ABSL_GUARDED_BY(mutex_) = nullptr;
  driver::Condition notified_;
  uint64_t notifications_ ABSL_GUARDED_BY(mutex_) = 0;
  std::array<Callback, kCallbackStreamCount> callbacks_ = {};
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_HOST_NOTIFIER_H_
