#include "hal/src/scheduling/deadlock.h"

#include <vector>

#include "absl/container/flat_hash_set.h"

namespace halyard::internal {

bool IsHopeless(const LogicalQueue& queue, const Operation::Edge& wait) {
  if (!wait.timeline->abandoned() || wait.timeline->FindIssued(wait.value) != nullptr) return false;

  absl::flat_hash_set<const LogicalQueue*> visited = {&queue};
  std::vector<const Operation::Edge*> open = {&wait};
  while (!open.empty()) {
    const Operation::Edge& edge = *open.back();
    open.pop_back();
    if (!edge.timeline->abandoned()) return false;
    for (const Timeline::Promise& promise : edge.timeline->promises()) {
      if (promise.highest_value < edge.value || !visited.insert(promise.queue).second) continue;
      const Operation& head = *promise.queue->held.front();
      if (!promise.queue->waiter.subscribed() || !head.status.ok()) return false;
      const size_t before = open.size();
      for (const Operation::Edge& next : head.waits) {
        if (next.timeline->Unsignalled(next.value)) open.push_back(&next);
      }
      if (open.size() == before) return false;  // It only waits for the device.
    }
  }
  return true;
}

}  // namespace halyard::internal
