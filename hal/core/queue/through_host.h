// Commands that a device cannot run by itself: an indirect dispatch without the capability, a copy
// of memory that it cannot reach, and on most drivers a native function.

#ifndef HAL_CORE_QUEUE_THROUGH_HOST_H_
#define HAL_CORE_QUEUE_THROUGH_HOST_H_

#include "absl/status/status.h"
#include "hal/core/scheduling/operation.h"
#include "hal/core/scheduling/scheduler.h"

namespace halyard::internal {

// Runs such commands of `work` on the host, and submits the segments between them. It is the body
// of a host step.
absl::Status RunThroughHost(const LogicalQueue& queue, Work& work);

// Makes work that has been recorded and bound a host step, if it has such commands.
inline void InvolveHostIfNeeded(const LogicalQueue& queue, Work& work) {
  if (!work.recording().needs_host() && !work.bindings.has_unreachable()) return;
  work.host_step = [&queue, &work] { return RunThroughHost(queue, work); };
  work.pool = WorkerPool::kWithDevice;
}

}  // namespace halyard::internal

#endif  // HAL_CORE_QUEUE_THROUGH_HOST_H_
