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

// Returns the oldest unreported failure of `group`, or of any group, and marks them all as
// reported.
absl::Status TakeUnreported(std::optional<uint64_t> group) HALYARD_SCHEDULING;

// Leaves the failures of `group` to `FinishAll`, once its device can no longer be closed.
void OrphanUnreported(uint64_t group) HALYARD_SCHEDULING;

// In the child of a fork, drops the parent's failures.
void ForgetUnreported() HALYARD_SCHEDULING;

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_UNREPORTED_H_
