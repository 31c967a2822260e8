// A resolved graph whose constants and transients have their places.

#ifndef HAL_PLAN_LAYOUT_H_
#define HAL_PLAN_LAYOUT_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "hal/plan/graph.h"
#include "hal/plan/pack.h"
#include "halyard/memory_plan.h"

namespace halyard::internal::plan {

struct Allocation {
  // What to ask of a device, so that an aligned range of `size_bytes` is sure to be in it.
  uint64_t padded_bytes() const { return size_bytes + alignment_bytes - kAllocationAlignment; }

  Kind kind = Kind::kConstant;
  uint64_t size_bytes = 0;
  uint64_t alignment_bytes = kAllocationAlignment;
  uint32_t value_count = 0;
  uint32_t largest_value = 0;  // For errors to name.
};

struct Layout {
  // InvalidArgument if the value is not one of the graph's.
  absl::StatusOr<uint32_t> IndexOf(PlanValue value) const;
  Placement Locate(uint32_t index) const;

  std::shared_ptr<const Graph> graph;
  std::vector<Spot> spots;  // By value; only those of constants and transients mean anything.
  std::vector<Allocation> allocations;
  PlanSummary summary;
};

// OutOfRange if a value does not fit in an allocation.
absl::StatusOr<std::shared_ptr<const Layout>> LayOut(std::shared_ptr<const Graph> graph,
                                                     uint64_t max_allocation_bytes);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_LAYOUT_H_
