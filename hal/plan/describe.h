// Descriptions that the table and the picture share.

#ifndef HAL_PLAN_DESCRIBE_H_
#define HAL_PLAN_DESCRIBE_H_

#include <cstdint>
#include <string>

#include "hal/plan/graph.h"
#include "halyard/memory_plan.h"

namespace halyard::internal::plan {

std::string DescribeSummary(const PlanSummary& summary);

// Returns a lifetime such as "3-7", "3-end" or "all". A root's steps include its aliases'.
std::string DescribeSteps(const Graph& graph, uint32_t index);

// Returns text such as "constant" or `view of "qkv"`.
std::string DescribeKind(const Graph& graph, uint32_t index);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_DESCRIBE_H_
