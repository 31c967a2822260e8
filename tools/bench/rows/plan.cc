// The rows of the memory planner, which use no device. Each gives its worst graph.

#include <utility>

#include "hal/plan/testing/graphs.h"
#include "halyard/memory_plan.h"
#include "tools/bench/rows/rows.h"

namespace halyard::bench {
namespace {

absl::StatusOr<PlanSummary> Plan(const graphs::Nodes& nodes) {
  MemoryPlanner planner;
  graphs::Declare(nodes, planner);
  HALYARD_ASSIGN_OR_RETURN(const MemoryPlan plan, planner.Plan());
  return plan.summary();
}

template <typename Shape>
absl::StatusOr<Costs> WorstPeak(const Setting& setting, const std::vector<Shape>& shapes,
                                graphs::Nodes (*make)(const Shape&)) {
  Costs worst;
  for (const Shape& shape : shapes) {
    HALYARD_ASSIGN_OR_RETURN(const PlanSummary plan, Plan(make(shape)));
    KeepWorse(worst, {static_cast<double>(plan.transient_bytes),
                      static_cast<double>(plan.peak_live_bytes)});
  }
  if (!setting.compares) worst.pop_back();
  return worst;
}

}  // namespace

absl::StatusOr<Costs> PlanPeak(const Setting& setting) {
  return WorstPeak(setting, graphs::TransformerShapes(), graphs::Transformer);
}

absl::StatusOr<Costs> PlanPeakRandom(const Setting& setting) {
  std::vector<graphs::RandomShape> shapes;
  for (uint64_t seed = 1; seed <= 8; ++seed) {
    shapes.push_back({.longest_life = 8, .seed = seed});
    shapes.push_back({.longest_life = 64, .seed = seed});
    shapes.push_back({.longest_life = 1000, .seed = seed});
    shapes.push_back({.longest_life = 64, .smallest_bytes = 200'000, .seed = seed});
  }
  return WorstPeak(setting, shapes, graphs::RandomTransients);
}

absl::StatusOr<Costs> PlanScaling(const Setting& setting) {
  KeepFreedPages();
  const std::vector<graphs::Family> families = graphs::Families();
  const Setting each = setting.SharedAmong(families.size());
  Costs worst;
  for (const graphs::Family& family : families) {
    const auto planning = [&family](uint32_t count) {
      return Side{family.name,
                  Timed([nodes = family.make(count)] { return Plan(nodes).status(); })};
    };
    HALYARD_ASSIGN_OR_RETURN(
        Costs costs, each.Time({planning(100'000), planning(10'000)}, Placement::kAnywhere));
    KeepWorse(worst, std::move(costs));
  }
  return worst;
}

}  // namespace halyard::bench
