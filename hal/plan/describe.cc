#include "hal/plan/describe.h"

#include "absl/strings/str_cat.h"

namespace halyard::internal::plan {
namespace {

std::string DescribeStep(int64_t step) {
  return step == kAfterLastStep ? "end" : absl::StrCat(step);
}

}  // namespace

std::string DescribeSummary(const PlanSummary& summary) {
  return absl::StrCat("constants: ", summary.constant_bytes,
                      " bytes; transients: ", summary.transient_bytes, " bytes (live peak ",
                      summary.peak_live_bytes, "); allocations: ", summary.allocation_count);
}

std::string DescribeSteps(const Graph& graph, uint32_t index) {
  const Value& value = graph.values[index];
  if (value.defined == kBeforeFirstStep) return "all";
  const int64_t last = value.is_alias() ? value.last_use : value.live_until;
  return absl::StrCat(DescribeStep(value.defined), "-", DescribeStep(last));
}

std::string DescribeKind(const Graph& graph, uint32_t index) {
  switch (const Value& value = graph.values[index]; value.kind) {
    case Kind::kConstant:
      return "constant";
    case Kind::kTransient:
      return "transient";
    case Kind::kView:
      return "view of " + graph.names.Quote(value.source);
    case Kind::kTie:
      return (value.overwrites() ? "overwrites " : "tied to ") + graph.names.Quote(value.source);
    default:
      return "external";
  }
}

}  // namespace halyard::internal::plan
