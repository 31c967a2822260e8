// How the host waits for timelines.

#ifndef HAL_CORE_SCHEDULING_WAIT_H_
#define HAL_CORE_SCHEDULING_WAIT_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "hal/core/scheduling/timeline.h"

namespace halyard::internal {

// A thread in a vendor's wait cannot be woken by other events, such as the host failing the
// semaphore, so it returns to check at this interval.
inline constexpr auto kLongestSleep = std::chrono::milliseconds(20);

driver::Clock::time_point DeadlineAfter(absl::Duration timeout);

// Returns FailedPrecondition if the calling thread may not signal `timeline` or wait for it.
absl::Status CheckUsable(Timeline& timeline) HALYARD_SCHEDULING;

// Waits for all or any of `points`. With `kAny`, returns the lowest index that is reached. Where it
// can, the calling thread waits in the vendor and retires the work itself, which saves a thread
// hop.
absl::StatusOr<size_t> WaitFor(std::span<const TimelinePoint> points, WaitMode mode,
                               absl::Duration timeout);

// Retires the finished work that signals `timeline`, so that the host reads its current value.
void Refresh(SchedulerLock& guard, const Timeline& timeline) HALYARD_SCHEDULING;

// Waits for an operation of `queue` to end, and gives its result.
absl::Status WaitForOperation(LogicalQueue& queue, uint64_t sequence,
                              absl::Duration timeout = absl::InfiniteDuration());

// As `WaitForOperation`, but with no result, and so without reporting the queue's failure.
void WaitForProgress(LogicalQueue& queue, uint64_t sequence, absl::Duration timeout);

// As `WaitForOperation`, for the last operation that has been submitted.
absl::Status WaitForQueue(LogicalQueue& queue, absl::Duration timeout = absl::InfiniteDuration());

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_WAIT_H_
