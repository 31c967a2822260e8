#include "hal/core/scheduling/wait.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <string>

#include "hal/core/base/errors.h"
#include "hal/core/scheduling/diagnosis.h"
#include "hal/core/scheduling/scheduler.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

using driver::Clock;

// The result of a wait, if it has one yet.
using WaitResult = std::optional<absl::StatusOr<size_t>>;

WaitResult ResultOf(std::span<const TimelinePoint> points, WaitMode mode) HALYARD_SCHEDULING {
  const Failure* failure = nullptr;
  bool all_reached = true;
  for (size_t i = 0; i < points.size(); ++i) {
    const Timeline& timeline = *points[i].timeline;
    if (timeline.Reached(points[i].value)) {
      if (mode == WaitMode::kAny) return i;
    } else {
      all_reached = false;
      if (failure == nullptr && !timeline.failure().ok()) failure = &timeline.failure();
    }
  }
  if (failure != nullptr) return failure->Report();
  if (all_reached) return size_t{0};
  return std::nullopt;
}

std::optional<Timeline::Issued> FindIssued(const TimelinePoint& point) HALYARD_SCHEDULING {
  if (point.timeline->Reached(point.value)) return std::nullopt;
  const Timeline::Issued* signal = point.timeline->FindIssued(point.value);
  return signal != nullptr ? std::optional(*signal) : std::nullopt;
}

void Await(SchedulerLock& guard, const Timeline::Issued& signal, Clock::duration spin,
           Clock::duration sleep) HALYARD_SCHEDULING {
  Scheduler& scheduler = signal.hardware->scheduler;
  guard.Keep(scheduler.shared_from_this());
  scheduler.Await(guard, *signal.hardware, signal.ticket, spin, sleep);
}

absl::Status TimedOut(std::span<const TimelinePoint> points,
                      absl::Duration timeout) HALYARD_SCHEDULING {
  constexpr size_t kMostShown = 3;
  std::string text;
  size_t open = 0;
  for (const TimelinePoint& point : points) {
    if (point.timeline->Reached(point.value) || ++open > kMostShown) continue;
    absl::StrAppend(&text, open > 1 ? ". Also, " : " ",
                    DiagnosePoint(*point.timeline, point.value));
  }
  if (open > kMostShown) absl::StrAppend(&text, ". Points not shown: ", open - kMostShown);
  return Error(absl::StatusCode::kDeadlineExceeded, "after ", absl::FormatDuration(timeout), text);
}

// How many threads may wait in the vendor for one hardware queue. A vendor wakes all of its waiters
// whenever a submission ends, so any further ones park, and the watcher wakes each in its turn.
int MaxFollowingThreads() {
  static constinit std::atomic<int> limit = 0;
  if (limit == 0) limit = std::clamp(static_cast<int>(driver::AvailableProcessors() / 4), 1, 4);
  return limit;
}

bool MayFollow(const HardwareQueue& hardware) HALYARD_SCHEDULING {
  return hardware.following_threads == 0 || !hardware.has_watcher ||
         hardware.following_threads < MaxFollowingThreads();
}

// The state of one thread's wait.
class Wait {
 public:
  Wait(std::span<const TimelinePoint> points, WaitMode mode, absl::Duration timeout)
      : points_(points),
        mode_(points.size() == 1 ? WaitMode::kAll : mode),
        deadline_(DeadlineAfter(timeout)) {}

  // Blocks until a point may have changed. After the deadline, polls once more and returns false.
  bool Step(SchedulerLock& guard) HALYARD_SCHEDULING {
    const Clock::duration left = deadline_ == Clock::time_point::max()
                                     ? Clock::duration::max()
                                     : std::max(deadline_ - Clock::now(), Clock::duration::zero());
    if (left == Clock::duration::zero()) {
      Poll(guard);
      return false;
    }
    if (mode_ == WaitMode::kAll && points_.size() <= kMostFollowed) {
      for (const TimelinePoint& point : points_) {
        if (const auto signal = FindIssued(point); signal && MayFollow(*signal->hardware)) {
          ++signal->hardware->following_threads;
          Follow(guard, *signal, left);
          --signal->hardware->following_threads;
          return true;
        }
      }
    } else if (mode_ == WaitMode::kAny && !spun_) {
      SpinOnAny(guard);
      return true;
    }
    Waiter waiter(mode_);
    for (const TimelinePoint& point : points_) {
      if (!point.timeline->Reached(point.value)) waiter.Subscribe(*point.timeline, point.value);
    }
    waiter.Park(deadline_);
    return true;
  }

 private:
  // All points are checked again after each wait in the vendor, so with more than this many the
  // thread parks and leaves the waiting to the watchers.
  static constexpr size_t kMostFollowed = 64;

  // Polls the device of each issued point, and returns the longest spin time of those devices.
  Clock::duration Poll(SchedulerLock& guard) HALYARD_SCHEDULING {
    Clock::duration spin_time = {};
    for (const TimelinePoint& point : points_) {
      if (const auto signal = FindIssued(point)) {
        spin_time = std::max(spin_time, signal->hardware->spin_time);
        Await(guard, *signal, {}, {});
      }
    }
    return spin_time;
  }

  // Waits in the vendor for `signal`, which one of the points needs.
  void Follow(SchedulerLock& guard, const Timeline::Issued& signal,
              Clock::duration left) HALYARD_SCHEDULING {
    const Clock::duration step = std::min<Clock::duration>(left, kLongestSleep);
    const Clock::duration spin_time = spun_ ? Clock::duration::zero() : signal.hardware->spin_time;
    if (spin_time >= step) return Await(guard, signal, step, {});
    spun_ = true;
    Await(guard, signal, spin_time, step - spin_time);
  }

  // No vendor can wait on several devices at once, so this polls them in turn during the spin time.
  // The thread then parks.
  void SpinOnAny(SchedulerLock& guard) HALYARD_SCHEDULING {
    const Clock::duration spin_time = Poll(guard);
    const Clock::time_point now = Clock::now();
    if (!spin_start_) spin_start_ = now;
    spun_ = now - *spin_start_ >= spin_time;
    if (!spun_) SchedulerLock::Unlocked([this] { return spinner_.Spin(); });
  }

  const std::span<const TimelinePoint> points_;
  const WaitMode mode_;
  const Clock::time_point deadline_;
  bool spun_ = false;
  std::optional<Clock::time_point> spin_start_;
  driver::Spinner spinner_{Clock::duration::max()};
};

// Whether submitted work is to reach any of the points.
bool NeedsWork(std::span<const TimelinePoint> points) HALYARD_SCHEDULING {
  for (const TimelinePoint& point : points) {
    if (!point.timeline->Reached(point.value) && !point.timeline->IsMissing(point.value)) {
      return true;
    }
  }
  return false;
}

// Waits, and then calls `conclude` with the result, which is empty after a timeout. The lock is
// held from the last check until `conclude` returns.
template <typename Conclude>
auto WaitAndConclude(const HostWait& wanted, Conclude conclude) {
  const auto& [points, mode, queue, timeout] = wanted;
  using Result = decltype(conclude(WaitResult()));
  const bool is_releasing = SchedulerLock::releasing() != nullptr;
  Wait wait(points, mode, timeout);
  for (;;) {
    SchedulerLock guard;
    for (const TimelinePoint& point : points) {
      absl::Status status = CheckUsable(*point.timeline);
      if (!status.ok()) return Result(std::move(status));
    }
    if (auto result = ResultOf(points, mode)) return conclude(std::move(result));
    if (is_releasing && timeout > absl::ZeroDuration() && NeedsWork(points)) {
      return Result(absl::FailedPreconditionError(
          "a wait for submitted work inside a release callback would wait for itself"));
    }
    LogicalQueue* const running = LogicalQueue::running;
    if (running != nullptr) running->step_wait = &wanted;
    const bool in_time = wait.Step(guard);
    if (running != nullptr) running->step_wait = nullptr;
    if (auto result = ResultOf(points, mode)) return conclude(std::move(result));
    if (in_time) continue;
    if (running != nullptr && queue == nullptr && timeout > absl::ZeroDuration()) {
      running->step_has_timed_out = true;
    }
    return conclude(WaitResult());
  }
}

}  // namespace

Clock::time_point DeadlineAfter(absl::Duration timeout) {
  constexpr absl::Duration kForEver = absl::Hours(24 * 365 * 100);
  if (timeout > kForEver) return Clock::time_point::max();
  return Clock::now() + absl::ToChronoNanoseconds(std::max(timeout, absl::ZeroDuration()));
}

absl::Status CheckUsable(Timeline& timeline) {
  HALYARD_RETURN_IF_ERROR(NativeScope::CheckOutside());
  return timeline.CheckProcess();
}

absl::StatusOr<size_t> WaitFor(std::span<const TimelinePoint> points, WaitMode mode,
                               absl::Duration timeout) {
  const auto conclude = [&](WaitResult&& result) HALYARD_SCHEDULING -> absl::StatusOr<size_t> {
    if (!result) return TimedOut(points, timeout);
    return *std::move(result);
  };
  return WaitAndConclude({points, mode, nullptr, timeout}, conclude);
}

void Refresh(SchedulerLock& guard, const Timeline& timeline) {
  // Each round may uncover a signal from another queue.
  for (uint64_t value = timeline.value();; value = timeline.value()) {
    const Timeline::Issued* signal = timeline.FindIssued(value + 1);
    if (signal != nullptr) Await(guard, Timeline::Issued(*signal), {}, {});
    if (timeline.value() == value) break;
  }
}

absl::Status WaitForOperation(LogicalQueue& queue, uint64_t sequence, absl::Duration timeout) {
  const TimelinePoint point{&queue.progress, sequence};
  const auto conclude = [&](WaitResult&& result) HALYARD_SCHEDULING {
    if (result) {
      return queue.failed_sequence <= sequence ? queue.failure.Report() : absl::OkStatus();
    }
    return Error(absl::StatusCode::kDeadlineExceeded, "after ", absl::FormatDuration(timeout), " ",
                 Labelled("the queue", queue.label), " has finished ", queue.progress.value(),
                 " of ", sequence, " operations; ", DiagnoseQueue(queue));
  };
  return WaitAndConclude({{&point, 1}, WaitMode::kAll, &queue, timeout}, conclude);
}

void WaitForProgress(LogicalQueue& queue, uint64_t sequence, absl::Duration timeout) {
  const TimelinePoint point{&queue.progress, sequence};
  const auto conclude = [](WaitResult&& /*result*/) { return absl::OkStatus(); };
  WaitAndConclude({{&point, 1}, WaitMode::kAll, &queue, timeout}, conclude).IgnoreError();
}

absl::Status WaitForQueue(LogicalQueue& queue, absl::Duration timeout) {
  uint64_t sequence = 0;
  {
    driver::MutexLock lock(scheduling_mutex);
    sequence = queue.submitted;
  }
  return WaitForOperation(queue, sequence, timeout);
}

}  // namespace halyard::internal
