#include "hal/core/scheduling/settle.h"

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

// Walks from queues to those that they wait for, in search of one that is getting somewhere.
class ProgressSearch {
 public:
  explicit ProgressSearch(GatedCalls gated) : gated_(gated) {}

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
  // If the queue is not moving by itself, this visits the queues that it waits for.
  bool IsMoving(const LogicalQueue& queue) HALYARD_SCHEDULING {
    const Operation* head = queue.held.front();
    if (head == nullptr || !queue.progress.Reached(head->sequence - 1)) return true;
    if (&queue == LogicalQueue::running) return false;
    if (queue.step_wait != nullptr) return IsPausing(queue) || MayEnd(*queue.step_wait);
    const std::vector<Goal> open = OpenWaits(queue);
    for (const Goal& goal : open) VisitSignallers(goal);
    return open.empty();
  }

  bool MayEnd(const HostWait& wait) HALYARD_SCHEDULING {
    bool is_over = true;
    for (const Goal& goal : wait.goals) {
      if (wait.need == Need::kAll && goal.timeline->Reached(goal.value)) continue;
      is_over = false;
      if (!goal.timeline->Unsignalled(goal.value)) return true;
      if (wait.queue != nullptr) {
        Visit(*wait.queue);
      } else if (gated_ == GatedCalls::kWaitForThem && goal.timeline->IsMissing(goal.value)) {
        return true;
      } else {
        VisitSignallers(goal);
      }
    }
    return is_over;
  }

  void VisitSignallers(const Goal& goal) HALYARD_SCHEDULING {
    for (const Timeline::Promise& promise : goal.timeline->promises()) {
      if (promise.highest_value >= goal.value) Visit(*promise.queue);
    }
  }

  void Visit(const LogicalQueue& queue) {
    if (seen_.insert(&queue).second) unvisited_.push_back(&queue);
  }

  const GatedCalls gated_;
  absl::flat_hash_set<const LogicalQueue*> seen_;
  std::vector<const LogicalQueue*> unvisited_;
};

}  // namespace

bool AreStalled(const std::vector<Milestone>& milestones, GatedCalls gated) {
  ProgressSearch search(gated);
  for (const Milestone& milestone : milestones) {
    if (!milestone.reached() && search.FindsProgressFrom(*milestone.queue)) return false;
  }
  return true;
}

// Nothing announces that work has stalled, so this looks again at growing intervals. They are long
// enough beside the search itself to leave the lock to the work.
bool Settle(std::vector<Milestone>& milestones, GatedCalls gated,
            driver::Clock::time_point deadline) {
  using driver::Clock;
  Clock::duration interval = std::chrono::microseconds(250);
  for (bool is_late = false;;) {
    const Clock::time_point start = Clock::now();
    {
      SchedulerLock guard;
      std::erase_if(milestones, [&](Milestone& milestone) HALYARD_SCHEDULING {
        const bool reached = milestone.reached();
        if (reached) guard.Keep(std::move(milestone.queue));
        return reached;
      });
      if (AreStalled(milestones, gated)) return true;
    }
    if (is_late) return false;
    const Clock::time_point now = Clock::now();
    is_late = now >= deadline;
    interval = std::min<Clock::duration>(2 * interval, kLongestSleep);
    const Clock::time_point end = std::min(now + std::max(interval, 10 * (now - start)), deadline);
    for (const Milestone& milestone : milestones) {
      WaitForProgress(*milestone.queue, milestone.sequence, absl::FromChrono(end - Clock::now()));
    }
  }
}

}  // namespace halyard::internal
