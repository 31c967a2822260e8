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

// A thread that sleeps in a vendor's wait hears of nothing else, such as the host failing the
// semaphore, so it looks up this often.
inline constexpr auto kLongestSleep = std::chrono::milliseconds(20);

driver::Clock::time_point DeadlineAfter(absl::Duration timeout);

// FailedPrecondition if the calling thread may not signal the timeline or wait for it.
absl::Status CheckUsable(Timeline& timeline) HALYARD_SCHEDULING;

// With `kAny`, gives the lowest index of a goal that is reached. The calling thread watches the
// device and retires the work itself where it can, so that no other thread is on the way.
absl::StatusOr<size_t> WaitFor(std::span<const Goal> goals, Need need, absl::Duration timeout);

// Retires what the devices have finished of the signals towards `timeline`, for the host to read
// its value.
void Refresh(SchedulerLock& guard, const Timeline& timeline) HALYARD_SCHEDULING;

// Waits for an operation of `queue` to end, and gives its result.
absl::Status WaitForOperation(LogicalQueue& queue, uint64_t sequence,
                              absl::Duration timeout = absl::InfiniteDuration());

// As `WaitForOperation`, but with no result, and so without reporting the queue's failure.
void WaitForProgress(LogicalQueue& queue, uint64_t sequence, absl::Duration timeout);

// As `WaitForOperation`, for the last one that has been submitted.
absl::Status WaitForQueue(LogicalQueue& queue, absl::Duration timeout = absl::InfiniteDuration());

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_WAIT_H_
