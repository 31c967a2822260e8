#include "tools/bench/measure.h"

#include <atomic>
#include <numeric>
#include <thread>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/bench/baselines/baselines.h"

namespace halyard::bench {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Grid kGrid = {.workgroups = 2};

Side MakeSide(std::string_view name) {
  Side side = {name, OpenOpenMp({.compute_units = 1}).value()};
  EXPECT_TRUE(side.runner->Prepare(kGrid).ok());
  return side;
}

Row MakeRow(absl::StatusOr<Seconds> (*sample)(Side& side)) {
  return {"row", {"ms", std::chrono::milliseconds(1)}, Placement::kAnywhere, sample};
}

// Runs a sequence with `spoil` applied to the order of its steps, and then a sound one.
absl::Status CheckSequence(void (*spoil)(std::vector<uint32_t>& order)) {
  std::vector<uint32_t> order(kSteps);
  std::iota(order.begin(), order.end(), 0);
  spoil(order);
  Side side = MakeSide("side");
  for (const uint32_t index : order) EXPECT_TRUE(side.runner->Dispatch(StepAt(index)).ok());
  EXPECT_TRUE(side.runner->Replay(0).ok());
  side.expectation.AddSequence();
  side.expectation.AddSequence();

  std::vector<uint32_t> words(kBuffers * kGrid.buffer_words());
  EXPECT_TRUE(side.runner->Read(words).ok());
  return side.expectation.Check(kGrid, words);
}

TEST(ExpectationTest, OneLostRepeatedOrReorderedStepShowsAfterLaterWork) {
  EXPECT_TRUE(CheckSequence([](auto&) {}).ok());
  EXPECT_FALSE(CheckSequence([](auto& order) { order.pop_back(); }).ok());
  EXPECT_FALSE(CheckSequence([](auto& order) { order.push_back(kSteps - 1); }).ok());
  EXPECT_FALSE(CheckSequence([](auto& order) { std::swap(order[500], order[501]); }).ok());
}

TEST(MeasureTest, EachSideGetsItsOwnCostInTheRowsUnit) {
  Side sides[] = {MakeSide("slow"), MakeSide("fast")};
  const Row row = MakeRow([](Side& side) -> absl::StatusOr<Seconds> {
    return Seconds(side.name == "slow" ? 0.5 : 0.125);
  });
  EXPECT_THAT(Measure(row, sides, kGrid, Seconds(0)).value(),
              ElementsAre(DoubleEq(500), DoubleEq(125)));
}

TEST(MeasureTest, ASideThatSkipsItsWorkGetsNoFigure) {
  Side sides[] = {MakeSide("idle")};
  const Row row = MakeRow([](Side& side) -> absl::StatusOr<Seconds> {
    side.expectation.AddSequence();
    return Seconds(1);
  });
  EXPECT_THAT(Measure(row, sides, kGrid, Seconds(0)).status().ToString(),
              HasSubstr("row on idle: wrong result"));
}

TEST(ProcessTest, ASpinningThreadIsWaitedFor) {
  std::atomic<bool> started = false;
  std::atomic<bool> finished = false;
  const std::jthread spinner([&] {
    const Clock::time_point end = Clock::now() + std::chrono::milliseconds(20);
    while (Clock::now() < end) started = true;
    started = finished = true;
  });
  while (!started) std::this_thread::yield();
  EXPECT_TRUE(WaitUntilOtherThreadsSleep().ok());
  EXPECT_TRUE(finished);
}

}  // namespace
}  // namespace halyard::bench
