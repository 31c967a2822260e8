#include <string>
#include <vector>

#include "hal/plan/testing/fixture.h"
#include "hal/plan/testing/graphs.h"
#include "hal/plan/testing/oracle.h"

namespace halyard {
namespace {

class PackTest : public PlannerTest {
 protected:
  // Checks a plan of the graph, and gives its bytes over the live peak.
  double PlanAndCheck(const graphs::Nodes& nodes, uint64_t shuffle_seed = 0,
                      uint64_t limit_bytes = kToEnd) {
    planner = {};
    const std::vector<PlanValue> values = graphs::Declare(nodes, planner, shuffle_seed);
    const MemoryPlan plan = Plan({.max_allocation_bytes = limit_bytes});
    const uint64_t peak_bytes = graphs::PeakLiveBytes(nodes);
    EXPECT_OK(graphs::CheckPlan(nodes, values, plan, limit_bytes));
    EXPECT_EQ(plan.summary().peak_live_bytes, peak_bytes);
    EXPECT_GE(plan.summary().transient_bytes, peak_bytes);
    return static_cast<double>(plan.summary().transient_bytes) / static_cast<double>(peak_bytes);
  }
};

TEST_F(PackTest, TransformersTakeAtMostFivePercentOverTheirLivePeak) {
  int position = 0;
  for (graphs::TransformerShape shape : graphs::TransformerShapes()) {
    shape.layers = 6;
    EXPECT_LE(PlanAndCheck(graphs::Transformer(shape)), 1.05) << "shape " << position++;
  }
}

TEST_F(PackTest, RandomTransientsTakeAtMostTenPercentOverTheirLivePeak) {
  for (const uint32_t longest_life : {4, 64, 1000}) {
    for (const uint64_t smallest_bytes : {256, 1 << 18}) {
      const graphs::RandomShape shape = {.longest_life = longest_life,
                                         .smallest_bytes = smallest_bytes};
      EXPECT_LE(PlanAndCheck(graphs::RandomTransients(shape)), 1.1) << longest_life;
    }
  }
}

TEST_F(PackTest, RandomGraphsArePlannedSoundlyWithAndWithoutALimit) {
  for (uint64_t seed = 1; seed <= 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    PlanAndCheck(graphs::RandomAliases(seed, seed), seed, seed % 2 == 0 ? kToEnd : 2800 + seed);
  }
}

TEST_F(PackTest, AwkwardShapesArePackedAsWell) {
  for (const auto& [name, make] : graphs::Families()) {
    EXPECT_LE(PlanAndCheck(make(1000)), 1.1) << name;
  }
}

TEST_F(PackTest, ValuesShareOnlyIfOneEndsBeforeTheOtherStarts) {
  planner.Use(1, {planner.Transient("a", 1024, 0)});
  planner.Use(2, {planner.Transient("b", 512, 1)});
  planner.Use(kAfterLastStep, {planner.Transient("c", 1024, 2)});
  EXPECT_EQ(Plan().summary().transient_bytes, 1536);
  planner.Transient("d", 1024, kAfterLastStep);
  EXPECT_EQ(Plan().summary().transient_bytes, 2048);
}

TEST_F(PackTest, ConstantsFillAllocationsInOrder) {
  planner.Constant("a", 600);
  const PlanValue b = planner.Constant("b", 256);
  const PlanValue c = planner.Constant("c", 1);
  const PlanValue scratch = planner.Transient("scratch", 1024, 0);
  const MemoryPlan plan = Plan({.max_allocation_bytes = 1024});
  EXPECT_EQ(plan.Locate(b)->allocation, 0);
  EXPECT_EQ(plan.Locate(b)->offset_bytes, 768);
  EXPECT_EQ(plan.Locate(c)->allocation, 1);
  EXPECT_EQ(plan.Locate(scratch)->allocation, 2);
  EXPECT_EQ(plan.summary().constant_bytes, 1025);
  EXPECT_EQ(plan.summary().allocation_count, 3);
}

TEST_F(PackTest, ValueThatNoAllocationCanHoldIsRefused) {
  planner.Transient("big", 1025, 0);
  EXPECT_TRUE(Refuses(kOutOfRange, R"("big" has 1025 bytes, but the largest allocation has 1024)",
                      {.max_allocation_bytes = 1024}));
  planner.Constant("full", 1024, {.alignment_bytes = 512});
  EXPECT_TRUE(Refuses(kOutOfRange, "has 768 once it is aligned", {.max_allocation_bytes = 1024}));
  planner.Constant("page", 1, {.alignment_bytes = 4096});
  EXPECT_TRUE(Refuses(kOutOfRange, R"("page" has an alignment)", {.max_allocation_bytes = 1024}));
}

}  // namespace
}  // namespace halyard
