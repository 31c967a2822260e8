// The fixture of the planner's tests.

#ifndef HAL_PLAN_TESTING_FIXTURE_H_
#define HAL_PLAN_TESTING_FIXTURE_H_

#include <string>
#include <utility>

#include "hal/testing/fixture.h"  // IWYU pragma: export
#include "halyard/memory_plan.h"

namespace halyard {

using enum absl::StatusCode;

class PlannerTest : public testing::Test {
 protected:
  MemoryPlan Plan(const PlanOptions& options = {}) const { return planner.Plan(options).value(); }
  Placement Locate(PlanValue value) const { return Plan().Locate(value).value(); }

  // Also empties the planner, for the next refusal.
  testing::AssertionResult Refuses(absl::StatusCode code, const std::string& text,
                                   const PlanOptions& options = {}) {
    return fake::IsError(std::exchange(planner, {}).Plan(options).status(), code, text);
  }

  MemoryPlanner planner;
};

}  // namespace halyard

#endif  // HAL_PLAN_TESTING_FIXTURE_H_
