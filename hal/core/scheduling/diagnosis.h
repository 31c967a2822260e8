// Says why a wait has not ended. Each search is bounded, since polling comes here too.

#ifndef HAL_CORE_SCHEDULING_DIAGNOSIS_H_
#define HAL_CORE_SCHEDULING_DIAGNOSIS_H_

#include <cstdint>
#include <string>

#include "hal/core/scheduling/logical_queue.h"
#include "hal/core/scheduling/timeline.h"

namespace halyard::internal {

// For a semaphore's value that is not reached: the work that is to signal it, what holds that work,
// and so on to the cause.
std::string DiagnosePoint(const Timeline& timeline, uint64_t value) HALYARD_SCHEDULING;

// Likewise for the oldest operation of `queue` that has not ended.
std::string DiagnoseQueue(const LogicalQueue& queue) HALYARD_SCHEDULING;

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_DIAGNOSIS_H_
