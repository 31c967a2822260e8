// Waits for work until it has ended or is stalled by a signal that nobody has submitted.

#ifndef HAL_CORE_SCHEDULING_STALL_H_
#define HAL_CORE_SCHEDULING_STALL_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "hal/core/scheduling/logical_queue.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// A position on a queue, which is reached when the operations up to `sequence` have ended.
struct QueuePosition {
  bool reached() const HALYARD_SCHEDULING { return queue->progress.Reached(sequence); }

  std::shared_ptr<LogicalQueue> queue;
  uint64_t sequence = 0;
};

// How to count a `Call` that is blocked in a wait for a value that only the host can signal.
enum class BlockedCalls : uint8_t { kWaitForThem, kCountAsStalled };

// Whether none of the positions that are not reached can move: all that they wait for, on any
// device, is itself held by a missing signal, by a cycle, or by the calling thread's own `Call`.
bool AreStalled(const std::vector<QueuePosition>& positions,
                BlockedCalls blocked_calls) HALYARD_SCHEDULING;

// Blocks until each position is reached or stalled, and erases those that are reached. Returns
// false if the deadline passes first.
bool WaitUntilStalled(std::vector<QueuePosition>& positions, BlockedCalls blocked_calls,
                      driver::Clock::time_point deadline = driver::Clock::time_point::max());

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_STALL_H_
