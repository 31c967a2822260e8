// The rows of the memory planner, which use no device. Each gives its worst graph.

#include <malloc.h>

#include <climits>
#include <utility>

#include "hal/src/plan/testing/graphs.h"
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

// By the ratio, or by Halyard's cost if that is all there is.
void KeepWorse(Costs& worst, Costs costs) {
  const auto badness = [](const Costs& c) { return c.size() > 1 ? c[0] / c[1] : c[0]; };
  if (worst.empty() || badness(costs) > badness(worst)) worst = std::move(costs);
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
  // Left alone, glibc keeps a small plan's pages for the next one and gives a large one's back, so
  // that only one side would pay for page faults.
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  mallopt(M_MMAP_MAX, 0);

  const std::vector<graphs::Family> families = graphs::Families();
  Setting each = setting;
  each.budget /= static_cast<double>(families.size());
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
