#include "hal/core/scheduling/stall.h"

#include <algorithm>
#include <chrono>

#include "absl/container/flat_hash_set.h"
#include "hal/core/scheduling/deadlock.h"
#include "hal/core/scheduling/wait.h"

namespace halyard::internal {
namespace {

// Whether a host step's wait will soon end by its timeout. A step that waits again is polling.
bool IsPausing(const LogicalQueue& queue) HALYARD_SCHEDULING {
  return queue.step_wait->queue == nullptr && !queue.step_has_timed_out &&
         queue.step_wait->timeout <= absl::FromChrono(kGracePeriod);
}

// Walks from a queue to those that it waits for, in search of one that is making progress.
class ProgressSearch {
 public:
  explicit ProgressSearch(BlockedCalls blocked_calls) : blocked_calls_(blocked_calls) {}

  bool FindsProgressFrom(const LogicalQueue& start) HALYARD_SCHEDULING {
    Visit(start);
    while (!unvisited_.empty()) {
      const LogicalQueue& queue = *unvisited_.back();
      unvisited_.pop_back();
      if (IsMoving(queue)) return true;
    }
    return false;
  }

 private:
  // Whether `queue` makes progress by itself. If not, the queues that it waits for are visited.
  bool IsMoving(const LogicalQueue& queue) HALYARD_SCHEDULING {
    const Operation* head = queue.held.front();
    if (head == nullptr || !queue.progress.Reached(head->sequence - 1)) return true;
    if (&queue == LogicalQueue::running) return false;
    if (queue.step_wait != nullptr) return IsPausing(queue) || MayEnd(*queue.step_wait);
    const std::vector<TimelinePoint> open = OpenWaits(queue);
    for (const TimelinePoint& point : open) VisitSignallers(point);
    return open.empty();
  }

  bool MayEnd(const HostWait& wait) HALYARD_SCHEDULING {
    bool is_over = true;
    for (const TimelinePoint& point : wait.points) {
      if (wait.mode == WaitMode::kAll && point.timeline->Reached(point.value)) continue;
      is_over = false;
      if (!point.timeline->Unsignalled(point.value)) return true;
      if (wait.queue != nullptr) {
        Visit(*wait.queue);
      } else if (blocked_calls_ == BlockedCalls::kWaitForThem &&
                 point.timeline->IsMissing(point.value)) {
        return true;
      } else {
        VisitSignallers(point);
      }
    }
    return is_over;
  }

  void VisitSignallers(const TimelinePoint& point) HALYARD_SCHEDULING {
    for (const Timeline::Signaller& signaller : point.timeline->signallers()) {
      if (signaller.highest_value >= point.value) Visit(*signaller.queue);
    }
  }

  void Visit(const LogicalQueue& queue) {
    if (seen_.insert(&queue).second) unvisited_.push_back(&queue);
  }

  const BlockedCalls blocked_calls_;
  absl::flat_hash_set<const LogicalQueue*> seen_;
  std::vector<const LogicalQueue*> unvisited_;
};

}  // namespace

bool AreStalled(const std::vector<QueuePosition>& positions, BlockedCalls blocked_calls) {
  ProgressSearch search(blocked_calls);
  for (const QueuePosition& position : positions) {
    if (!position.reached() && search.FindsProgressFrom(*position.queue)) return false;
  }
  return true;
}

// A stall raises no event, so this polls at growing intervals. Each is at least ten times as long
// as the search, which leaves the lock mostly free.
bool WaitUntilStalled(std::vector<QueuePosition>& positions, BlockedCalls blocked_calls,
                      driver::Clock::time_point deadline) {
  using driver::Clock;
  Clock::duration interval = std::chrono::microseconds(250);
  for (bool is_late = false;;) {
    const Clock::time_point start = Clock::now();
    {
      SchedulerLock guard;
      std::erase_if(positions, [&](QueuePosition& position) HALYARD_SCHEDULING {
        const bool reached = position.reached();
        if (reached) guard.Keep(std::move(position.queue));
        return reached;
      });
      if (AreStalled(positions, blocked_calls)) return true;
    }
    if (is_late) return false;
    const Clock::time_point now = Clock::now();
    is_late = now >= deadline;
    interval = std::min<Clock::duration>(2 * interval, kLongestSleep);
    const Clock::time_point end = std::min(now + std::max(interval, 10 * (now - start)), deadline);
    for (const QueuePosition& position : positions) {
      WaitForProgress(*position.queue, position.sequence, absl::FromChrono(end - Clock::now()));
    }
  }
}

}  // namespace halyard::internal
