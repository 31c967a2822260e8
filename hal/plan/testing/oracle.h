// What a plan must do, worked out slowly and with none of the planner's code.

#ifndef HAL_PLAN_TESTING_ORACLE_H_
#define HAL_PLAN_TESTING_ORACLE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "hal/plan/testing/graphs.h"
#include "halyard/memory_plan.h"

namespace halyard::graphs {

struct Extent {
  uint32_t root = 0;
  uint64_t offset_bytes = 0;  // In the root.
};

Extent ExtentOf(const Nodes& nodes, uint32_t index);

// The largest sum of the sizes of the transients that are alive at one step.
uint64_t PeakLiveBytes(const Nodes& nodes);

// An error names an alias that is not where its source is, a misaligned root, one that passes
// `max_allocation_bytes`, or two that share bytes while both are alive. Takes quadratic time.
absl::Status CheckPlan(const Nodes& nodes, std::span<const PlanValue> values,
                       const MemoryPlan& plan, uint64_t max_allocation_bytes = UINT64_MAX);

}  // namespace halyard::graphs

#endif  // HAL_PLAN_TESTING_ORACLE_H_
