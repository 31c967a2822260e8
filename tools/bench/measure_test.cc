#include "tools/bench/measure.h"

#include <atomic>
#include <numeric>
#include <thread>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/process.h"

namespace halyard::bench {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Grid kGrid = {.workgroups = 2};

// Runs a sequence with `spoil` applied to the order of its steps, and then a sound one.
absl::Status CheckSequence(void (*spoil)(std::vector<uint32_t>& order)) {
  std::vector<uint32_t> order(kSteps);
  std::iota(order.begin(), order.end(), 0);
  spoil(order);
  const std::unique_ptr<Runner> runner = OpenOpenMp({.compute_units = 1}).value();
  EXPECT_TRUE(runner->Prepare(kGrid).ok());
  for (const uint32_t index : order) EXPECT_TRUE(runner->Dispatch(StepAt(index)).ok());
  EXPECT_TRUE(runner->Replay(0).ok());
  Expectation expectation;
  expectation.AddSequence();
  expectation.AddSequence();

  std::vector<uint32_t> words(kGrid.all_words());
  EXPECT_TRUE(runner->Read(words).ok());
  return expectation.Check(kGrid, words);
}

TEST(ExpectationTest, OneLostRepeatedOrReorderedStepShowsAfterLaterWork) {
  EXPECT_TRUE(CheckSequence([](auto&) {}).ok());
  EXPECT_FALSE(CheckSequence([](auto& order) { order.pop_back(); }).ok());
  EXPECT_FALSE(CheckSequence([](auto& order) { order.push_back(kSteps - 1); }).ok());
  EXPECT_FALSE(CheckSequence([](auto& order) { std::swap(order[500], order[501]); }).ok());
}

TEST(MeasureTest, EachSideGetsItsOwnCost) {
  const Side sides[] = {{"slow", [] { return Seconds(0.5); }},
                        {"fast", [] { return Seconds(0.125); }}};
  EXPECT_THAT(Measure(sides, Seconds(0)).value(), ElementsAre(DoubleEq(0.5), DoubleEq(0.125)));
}

TEST(MeasureTest, ASideWithAWrongResultGetsNoFigure) {
  const Side sides[] = {
      {"idle", [] { return Seconds(1); }, [] { return absl::InternalError("wrong result"); }}};
  EXPECT_THAT(Measure(sides, Seconds(0)).status().ToString(), HasSubstr("idle: wrong result"));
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
