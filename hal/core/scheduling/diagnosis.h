// Explains why a wait has not ended. Each search is bounded, since a poll that times out runs one
// too.

#ifndef HAL_CORE_SCHEDULING_DIAGNOSIS_H_
#define HAL_CORE_SCHEDULING_DIAGNOSIS_H_

#include <cstdint>
#include <string>

#include "hal/core/scheduling/logical_queue.h"
#include "hal/core/scheduling/timeline.h"

namespace halyard::internal {

// Describes why `value` is not reached: the work that is to signal it, what holds that work, and so
// on to the cause.
std::string DiagnosePoint(const Timeline& timeline, uint64_t value) HALYARD_SCHEDULING;

// Describes in the same way why the oldest unfinished operation of `queue` has not ended.
std::string DiagnoseQueue(const LogicalQueue& queue) HALYARD_SCHEDULING;

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_DIAGNOSIS_H_
