// The failures of work that no call has returned yet, for `Device::Close` and `FinishAll` to give.

#ifndef HAL_CORE_SCHEDULING_UNREPORTED_H_
#define HAL_CORE_SCHEDULING_UNREPORTED_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "hal/core/base/failure.h"
#include "hal/core/scheduling/scheduler_lock.h"

namespace halyard::internal {

// Notes that `failure` has failed a queue of the physical devices in `group`. Cancelled work is
// left out: that is how work is meant to end whose signal does not come.
void NoteUnreported(const Failure& failure, uint64_t group) HALYARD_SCHEDULING;

// Gives the oldest such failure of a group, or of any, and counts all of them as reported.
absl::Status TakeUnreported(std::optional<uint64_t> group) HALYARD_SCHEDULING;

// Nobody can close the group's device any more, so its failures are left to `FinishAll`.
void OrphanUnreported(uint64_t group) HALYARD_SCHEDULING;

// In the child of a fork, drops the parent's failures.
void ForgetUnreported() HALYARD_SCHEDULING;

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_UNREPORTED_H_
