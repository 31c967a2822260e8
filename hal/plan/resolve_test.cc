#include <algorithm>
#include <string>

#include "hal/plan/testing/fixture.h"

namespace halyard {
namespace {

using ResolveTest = PlannerTest;

TEST_F(ResolveTest, AliasesAddTheirOffsetsInEveryOrderOfDeclaration) {
  std::string order = "0123";
  do {
    planner = {};
    planner.Constant("first", 4000);
    for (const char turn : order) {
      if (turn == '0') planner.Constant("weight", 1024);
      if (turn == '1') planner.View("view", planner.Named("weight"), {.offset_bytes = 128});
      if (turn == '2') planner.Tie("result", planner.Named("view"), 0, {.writes = false});
      if (turn == '3') planner.View("part", planner.Named("result"), {.offset_bytes = 32});
    }
    const Placement part = Locate(planner.Named("part"));
    EXPECT_EQ(part.offset_bytes, 4256) << order;
    EXPECT_EQ(part.size_bytes, 864) << order;
    EXPECT_EQ(part.root, planner.Named("weight")) << order;
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(ResolveTest, AliasKeepsItsRootAliveUntilItsLastUse) {
  planner.Use(5, {planner.View("part", planner.Named("result"), {.size_bytes = 1})});
  planner.Tie("result", planner.Transient("root", 1024, 0), 1);
  planner.Transient("after", 1024, 6);
  EXPECT_EQ(Plan().summary().transient_bytes, 1024);
  planner.Transient("during", 1024, 5);
  EXPECT_EQ(Plan().summary().transient_bytes, 2048);
}

TEST_F(ResolveTest, AlignmentOfAViewRaisesThatOfItsRoot) {
  planner.Constant("byte", 1, {.alignment_bytes = 1});
  const PlanValue root = planner.Constant("root", 256, {.alignment_bytes = 1});
  EXPECT_EQ(Locate(root).offset_bytes, 1);
  planner.View("view", root, {.offset_bytes = 128, .alignment_bytes = 64});
  EXPECT_EQ(Locate(root).offset_bytes, 64);
}

TEST_F(ResolveTest, ChainAMillionDeepIsResolvedAndPrinted) {
  constexpr uint32_t kDepth = 1'000'000;
  const PlanValue deepest = planner.Named("0");
  for (uint32_t i = 0; i < kDepth; ++i) {
    const PlanValue source = planner.Named(std::to_string(i + 1));
    if (i % 2 == 0) {
      planner.View(std::to_string(i), source, {.offset_bytes = 2});
    } else {
      planner.Tie(std::to_string(i), source, kDepth - i);
    }
  }
  planner.Transient(std::to_string(kDepth), kDepth + 8, 0);
  const MemoryPlan plan = Plan();
  EXPECT_EQ(plan.Locate(deepest)->offset_bytes, kDepth);
  EXPECT_EQ(plan.Locate(deepest)->size_bytes, 8);
  EXPECT_LT(plan.ToSvg().size(), 1 << 20);
  EXPECT_TRUE(plan.ToTable().ends_with("\"1000000\": transient\n"));
}

TEST_F(ResolveTest, AliasOutsideItsSourceIsRefused) {
  const ViewOptions outside[] = {{65}, {64, 1}, {1, 64}, {kToEnd, 2}, {8, kToEnd - 1}};
  for (const ViewOptions& options : outside) {
    const PlanValue half = planner.View("half", planner.Constant("whole", 128), {0, 64});
    planner.View("bad", half, options);
    EXPECT_TRUE(Refuses(kOutOfRange, R"(the value "bad")"));
  }
  planner.Tie("big", planner.Transient("small", 8, 0), 1, {.size_bytes = 9});
  EXPECT_TRUE(
      Refuses(kOutOfRange, R"("big", of 9 bytes at offset 0, is outside its source "small")"));
  EXPECT_EQ(Locate(planner.View("end", planner.Constant("whole", 8), {8})).size_bytes, 0);
}

TEST_F(ResolveTest, CycleIsRefusedWithAValueThatIsInIt) {
  planner.View("self", planner.Named("self"));
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("self" is in a cycle)"));
  planner.Named("tail");
  planner.View("tail", planner.Named("a"));
  planner.View("a", planner.Named("b"));
  planner.Tie("b", planner.Named("a"), 1);
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("a" is in a cycle of aliases, through "b")"));
}

TEST_F(ResolveTest, UseBeforeTheDefinitionIsRefused) {
  planner.Use(2, {planner.Named("x")});
  planner.Transient("x", 8, 3);
  EXPECT_TRUE(
      Refuses(kInvalidArgument, R"("x" is used at step 2, before its definition at step 3)"));
  planner.Use(2, {planner.View("view", planner.Tie("y", planner.External("x", 8), 3))});
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("view" is used at step 2, before)"));
  planner.Tie("y", planner.Transient("x", 8, 3), 2);
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("y" uses "x" at step 2, before)"));
  planner.Tie("y", planner.Transient("x", 8, 3), 3);
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("y" overwrites "x" at step 3, the very step)"));
}

TEST_F(ResolveTest, WriteTiedToAConstantIsRefusedThroughAnyChain) {
  const PlanValue view = planner.View("view", planner.Constant("weight", 64), {8});
  const PlanValue reshaped = planner.Tie("reshaped", view, 0, {.writes = false});
  planner.Tie("sum", planner.View("row", reshaped), 1);
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("sum" is a write tied to the constant "weight")"));
  planner.Tie("sum", planner.External("input", 64, {.read_only = true}), 0);
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("sum" is a write tied to the read-only value "input")"));
}

TEST_F(ResolveTest, OverflowingSizeIsRefused) {
  planner.Transient("huge", kToEnd, 0);
  EXPECT_TRUE(Refuses(kOutOfRange, R"("huge" has 18446744073709551615 bytes, which overflows)"));
  planner.Constant("half", uint64_t{1} << 61);
  planner.Constant("other half", uint64_t{1} << 61);
  EXPECT_TRUE(Refuses(kOutOfRange, R"("other half")"));
  planner.View("sparse", planner.Constant("one", 1), {.alignment_bytes = uint64_t{1} << 63});
  EXPECT_TRUE(Refuses(kOutOfRange, R"("sparse" has an alignment of)"));
}

TEST_F(ResolveTest, BadAlignmentIsRefused) {
  for (const uint64_t alignment_bytes : {0, 3, 384}) {
    planner.Transient("x", 8, 0, {alignment_bytes});
    EXPECT_TRUE(Refuses(kInvalidArgument, R"("x" has an alignment of)"));
  }
  const PlanValue odd = planner.View("odd", planner.Constant("x", 64), {4});
  planner.View("wide", odd, {.offset_bytes = 16, .alignment_bytes = 16});
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("wide" needs an alignment of 16 bytes, but lies at )"
                                        R"(offset 20 of "x")"));
}

TEST_F(ResolveTest, NameIsDeclaredExactlyOnce) {
  planner.View("view", planner.Named("misspelt"));
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("misspelt" is named but never declared)"));
  planner.Constant("x", 8);
  planner.Transient("x", 8, 0);
  EXPECT_TRUE(Refuses(kInvalidArgument, R"("x" is declared twice)"));
}

TEST_F(ResolveTest, ValuesOfOtherPlannersAreRefused) {
  for (const PlanValue foreign : {PlanValue(), MemoryPlanner().Constant("x", 8)}) {
    planner.Constant("x", 8);
    EXPECT_EQ(Plan().Locate(foreign).status().code(), kInvalidArgument);
    planner.View("view", foreign);
    EXPECT_TRUE(Refuses(kInvalidArgument, R"(the source of the value "view")"));
    planner.Use(7, {planner.Constant("x", 8), foreign});
    EXPECT_TRUE(Refuses(kInvalidArgument, "value 1 of a use at step 7"));
  }
}

TEST_F(ResolveTest, PlanIsUnchangedByLaterDeclarations) {
  const PlanValue early = planner.Constant("early", 8);
  const MemoryPlan plan = Plan();
  const PlanValue late = planner.Constant("late", 8);
  planner = {};
  EXPECT_EQ(plan.Locate(early)->size_bytes, 8);
  EXPECT_EQ(plan.Locate(late).status().code(), kInvalidArgument);
}

}  // namespace
}  // namespace halyard
