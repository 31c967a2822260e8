#include <algorithm>
#include <random>
#include <vector>

#include "hal/plan/testing/fixture.h"
#include "hal/plan/testing/graphs.h"
#include "hal/plan/testing/oracle.h"

namespace halyard {
namespace {

using OverwriteTest = PlannerTest;
using graphs::Role;

TEST_F(OverwriteTest, OperandMayBeUsedUntilTheStepThatOverwritesIt) {
  const PlanValue x = planner.Transient("x", 64, 0);
  planner.Use(9, {planner.Tie("y", x, 3)});
  planner.Use(3, {x});
  EXPECT_OK(planner.Plan().status());
  planner.Use(4, {x});
  EXPECT_TRUE(
      Refuses(kInvalidArgument, R"("x" is used at step 4, after "y" overwrote it at step 3)"));
}

TEST_F(OverwriteTest, OnlyViewsOfTheOverwrittenBytesGoStale) {
  const PlanValue whole = planner.External("whole", 64);
  planner.Tie("result", planner.View("middle", whole, {16, 32}), 1, {.size_bytes = 16});
  planner.Use(2, {planner.View("below", whole, {0, 16}), planner.View("above", whole, {32})});
  EXPECT_OK(planner.Plan().status());
  planner.Use(2, {planner.View("across", whole, {15, 2})});
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("across" is used at step 2, after "result")"));
}

TEST_F(OverwriteTest, TwoResultsCannotOverwriteOneOperand) {
  for (const uint32_t step : {1, 2}) {
    const PlanValue x = planner.Transient("x", 64, 0);
    planner.Tie("first", x, 1);
    planner.Tie("second", x, step);
    EXPECT_TRUE(Refuses(kInvalidArgument, step == 1
                                              ? R"("second" at step 1 is tied to bytes of "x")"
                                              : R"("x" is used at step 2, after "first")"));
  }
}

// Runs a graph of one root, keeping for each byte the node that wrote it.
class ByteModel {
 public:
  explicit ByteModel(const graphs::Nodes& nodes) : nodes_(nodes), bytes_(nodes[0].size_bytes) {}

  bool SeesNothingStale(uint32_t steps) {
    for (uint32_t step = 0; step < steps; ++step) {
      for (uint32_t index = 0; index < nodes_.size(); ++index) {
        const graphs::Node& node = nodes_[index];
        if (std::ranges::count(node.uses, step) > 0 && !Holds(index, WriterOf(index))) return false;
        const bool reads = node.role >= Role::kResult && node.step == step;
        if (reads && !Holds(node.source, WriterOf(node.source))) return false;
      }
      for (uint32_t index = 0; index < nodes_.size(); ++index) {
        if (nodes_[index].role != Role::kResult || nodes_[index].step != step) continue;
        if (!Holds(index, WriterOf(nodes_[index].source))) return false;
        std::ranges::fill(BytesOf(index), index);
      }
    }
    return true;
  }

 private:
  uint32_t WriterOf(uint32_t index) const {
    while (index != 0 && nodes_[index].role != Role::kResult) index = nodes_[index].source;
    return index;
  }

  std::span<uint32_t> BytesOf(uint32_t index) {
    return std::span(bytes_).subspan(graphs::ExtentOf(nodes_, index).offset_bytes,
                                     nodes_[index].size_bytes);
  }

  bool Holds(uint32_t index, uint32_t writer) {
    return std::ranges::all_of(BytesOf(index), [writer](uint32_t byte) { return byte == writer; });
  }

  const graphs::Nodes& nodes_;
  std::vector<uint32_t> bytes_;
};

// Aliases of one root, each defined and used after its source, with no care for what is stale.
graphs::Nodes CarelessAliases(uint64_t seed) {
  std::mt19937 random(seed);
  const auto below = [&random](uint64_t end) { return static_cast<uint32_t>(random() % end); };
  graphs::Nodes nodes = {{.name = "0", .size_bytes = 12}};
  for (uint32_t index = 1; index < 8; ++index) {
    graphs::Node node = {
        .name = std::to_string(index), .role = Role::kView, .source = below(index)};
    const graphs::Node& source = nodes[node.source];
    node.step = source.step;
    if (below(2) == 0) {
      node.offset_bytes = below(source.size_bytes + 1);
    } else {
      node.role = below(4) == 0 ? Role::kReshape : Role::kResult;
      node.step += 1 + below(3);
    }
    node.size_bytes = below(source.size_bytes - node.offset_bytes + 1);
    if (below(2) == 0) node.uses.push_back(node.step + 1 + below(4));
    nodes.push_back(node);
  }
  return nodes;
}

TEST_F(OverwriteTest, RefusesJustTheGraphsInWhichAStepWouldSeeStaleBytes) {
  int refusals = 0;
  for (uint64_t seed = 1; seed <= 2000; ++seed) {
    const graphs::Nodes nodes = CarelessAliases(seed);
    planner = {};
    graphs::Declare(nodes, planner, seed);
    const absl::Status status = planner.Plan().status();
    ASSERT_EQ(status.ok(), ByteModel(nodes).SeesNothingStale(26))
        << "seed " << seed << ": " << status;
    if (!status.ok()) ++refusals;
  }
  EXPECT_GT(refusals, 400);
  EXPECT_LT(refusals, 1600);
}

}  // namespace
}  // namespace halyard
