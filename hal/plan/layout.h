// A resolved graph whose constants and transients have been assigned allocations and offsets.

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
  // Returns the size to allocate, so that it is sure to contain an aligned range of `size_bytes`.
  uint64_t padded_bytes() const { return size_bytes + alignment_bytes - kAllocationAlignment; }

  Kind kind = Kind::kConstant;
  uint64_t size_bytes = 0;
  uint64_t alignment_bytes = kAllocationAlignment;
  uint32_t value_count = 0;
  uint32_t largest_value = 0;  // The index of the value that errors name.
};

struct Layout {
  // Returns InvalidArgument if `value` is not in the graph.
  absl::StatusOr<uint32_t> IndexOf(PlanValue value) const;
  Placement Locate(uint32_t index) const;

  std::shared_ptr<const Graph> graph;
  std::vector<Location> locations;  // By value index; set only for constants and transients.
  std::vector<Allocation> allocations;
  PlanSummary summary;
};

// Packs the values of `graph`. Returns OutOfRange if one does not fit in an allocation.
absl::StatusOr<std::shared_ptr<const Layout>> LayOut(std::shared_ptr<const Graph> graph,
                                                     uint64_t max_allocation_bytes);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_LAYOUT_H_
