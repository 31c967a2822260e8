// Waits for work for as long as it can get anywhere without a signal that nobody has submitted.

#ifndef HAL_CORE_SCHEDULING_SETTLE_H_
#define HAL_CORE_SCHEDULING_SETTLE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "hal/core/scheduling/logical_queue.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// An operation, with all those before it on its queue.
struct Milestone {
  bool reached() const HALYARD_SCHEDULING { return queue->progress.Reached(sequence); }

  std::shared_ptr<LogicalQueue> queue;
  uint64_t sequence = 0;
};

// How to count a `Call` that is blocked in a wait for a value that only the host can signal.
enum class GatedCalls : uint8_t { kWaitForThem, kCountAsStalled };

// Whether none of the milestones that are not reached can move: all that they wait for, on any
// device, is itself held by a missing signal, by a cycle, or by the calling thread's own `Call`.
bool AreStalled(const std::vector<Milestone>& milestones, GatedCalls gated) HALYARD_SCHEDULING;

// Blocks until the milestones are stalled, or the deadline has passed, which gives false. It leaves
// in the list only those that are not reached.
bool Settle(std::vector<Milestone>& milestones, GatedCalls gated,
            driver::Clock::time_point deadline = driver::Clock::time_point::max());

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_SETTLE_H_
