#include "hal/core/scheduling/deadlock.h"

#include <vector>

#include "absl/container/flat_hash_set.h"

namespace halyard::internal {
namespace {

using Queues = absl::flat_hash_set<const LogicalQueue*>;
using Waits = std::vector<TimelinePoint>;

// Returns the one queue that blocks `queue`, or null if anything else blocks it too.
const LogicalQueue* SoleBlocker(const LogicalQueue& queue) HALYARD_SCHEDULING {
  const Waits open = OpenWaits(queue);
  if (open.size() != 1 || !open[0].timeline->abandoned()) return nullptr;
  const std::span<const Timeline::Signaller> signallers = open[0].timeline->signallers();
  if (signallers.size() != 1 || signallers[0].highest_value < open[0].value) return nullptr;
  return signallers[0].queue;
}

const LogicalQueue* ShortcutFrom(SchedulerLock& guard,
                                 const LogicalQueue& queue) HALYARD_SCHEDULING {
  const LogicalQueue::Shortcut& shortcut = queue.shortcut;
  if (shortcut.own_head != queue.held.front()->sequence) return nullptr;
  const std::shared_ptr<const LogicalQueue> target = shortcut.target.lock();
  if (!target) return nullptr;
  const Operation* head = target->held.front();
  const bool holds = head != nullptr && head->sequence == shortcut.target_head;
  guard.Keep(target);  // It may have become the last reference.
  return holds ? target.get() : nullptr;
}

// Follows sole blockers from `queue` and returns the last, or null on reaching a visited queue. It
// leaves shortcuts, so that a long chain is not walked again for each new link.
const LogicalQueue* EndOfChain(SchedulerLock& guard, const LogicalQueue* queue,
                               Queues& visited) HALYARD_SCHEDULING {
  std::vector<const LogicalQueue*> chain;
  for (;;) {
    if (!visited.insert(queue).second) return nullptr;
    const LogicalQueue* blocker = SoleBlocker(*queue);
    if (blocker == nullptr) break;
    chain.push_back(queue);
    const LogicalQueue* far = ShortcutFrom(guard, *queue);
    queue = far != nullptr ? far : blocker;
  }
  // Shortcuts point to the last link rather than its blocker, whose head may move at any time.
  for (size_t i = 0; i + 1 < chain.size(); ++i) {
    chain[i]->shortcut = {chain.back()->self, chain[i]->held.front()->sequence,
                          chain.back()->held.front()->sequence};
  }
  return queue;
}

}  // namespace

Waits OpenWaits(const LogicalQueue& queue) {
  Waits open;
  if (!queue.waiter.subscribed() || !queue.held.front()->status.ok()) return open;
  for (const Operation::Edge& wait : queue.held.front()->waits) {
    if (wait.timeline->Unsignalled(wait.value)) open.push_back({wait.timeline.get(), wait.value});
  }
  return open;
}

bool IsDeadlocked(SchedulerLock& guard, const LogicalQueue& queue, const TimelinePoint& wait) {
  if (!wait.timeline->abandoned() || wait.timeline->FindIssued(wait.value) != nullptr) return false;

  Queues visited = {&queue};
  for (Waits open = {wait}; !open.empty();) {
    const TimelinePoint edge = open.back();
    open.pop_back();
    for (const Timeline::Signaller& signaller : edge.timeline->signallers()) {
      if (signaller.highest_value < edge.value) continue;
      const LogicalQueue* blocker = EndOfChain(guard, signaller.queue, visited);
      if (blocker == nullptr) continue;
      const Waits further = OpenWaits(*blocker);
      if (further.empty()) return false;
      blocker->waiter.WakeEarly();  // The answer may change with any one of its waits.
      for (const TimelinePoint& next : further) {
        if (!next.timeline->abandoned()) return false;
        open.push_back(next);
      }
    }
  }
  return true;
}

}  // namespace halyard::internal
