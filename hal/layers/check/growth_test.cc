// What the checker remembers stays small however long the run is.

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "hal/layers/check/clock.h"
#include "hal/layers/check/shadow.h"
#include "hal/layers/check/signals.h"

namespace halyard::internal::check {
namespace {

constexpr uint64_t kRounds = 20'000;

ByteRange Page(uint64_t index) { return {256 * index, 256 * index + 128}; }

// Judges operations on one buffer as `Judge` does.
class Program {
 public:
  uint32_t NewQueue() { return lanes.Open("queue", nullptr); }

  // A barrier that waits for all that `other` has been given.
  void Follow(uint32_t lane, uint32_t other) {
    Clock clock = lanes[lane].clock;
    clock.Join(lanes[other].clock, lanes);
    clock.Advance(Next(lane));
    lanes.Advance(clock);
  }

  // False if it races.
  bool Use(uint32_t lane, ByteRange range, Mode mode) {
    Clock clock = lanes[lane].clock;
    const Shadow::Finding finding = shadow.Inspect(range, mode, clock, lanes);
    if (finding.rival != nullptr) return false;
    if (finding.was_slow) shadow.Summarize(range, mode, clock, clock.stamp(), lanes);
    clock.Advance(Next(lane));
    shadow.Note(range, {clock, {.mode = mode}, nullptr}, lanes);
    lanes.Advance(clock);
    return true;
  }

  Stamp Next(uint32_t lane) const {
    return {lane, std::max(lanes[lane].start, lanes[lane].clock.stamp().time) + 1};
  }

  Lanes lanes;
  Shadow shadow;
  const uint32_t queue = NewQueue();
};

// The suite's random programs are too short for a summary to be made.
TEST(GrowthTest, SummariesChangeNoVerdict) {
  struct Past {
    ByteRange range;
    Mode mode;
    Stamp stamp;
  };
  for (const uint32_t queues : {3, 100}) {
    std::mt19937 random(queues);
    Program program;
    for (uint32_t i = 1; i < queues; ++i) program.NewQueue();
    const auto pick = [&] { return static_cast<uint32_t>(1 + random() % queues); };
    std::vector<Past> past;
    size_t wide_verdicts[2] = {};
    for (int step = 0; step < 3000; ++step) {
      const uint32_t lane = pick();
      const bool is_wide = random() % 10 == 0;
      // A wide use follows all queues, or only every other.
      const uint32_t stride = 1 + random() % 2;
      for (uint32_t other = 1; is_wide && other <= queues; other += stride) {
        program.Follow(lane, other);
      }
      const uint64_t begin = random() % 5000;
      const ByteRange range = {begin, begin + 1 + random() % (is_wide ? 5000 : 4)};
      const Mode mode = random() % (is_wide ? 8 : 2) == 0 ? Mode::kWrite : Mode::kRead;
      const bool races = std::ranges::any_of(past, [&](const Past& earlier) {
        return earlier.range.Overlaps(range) && (IsExclusive(mode) || IsExclusive(earlier.mode)) &&
               !program.lanes.Precedes(earlier.stamp, program.lanes[lane].clock);
      });
      ASSERT_EQ(program.Use(lane, range, mode), !races) << queues << " queues, step " << step;
      if (!races) past.push_back({range, mode, program.lanes[lane].clock.stamp()});
      if (is_wide) ++wide_verdicts[races ? 1 : 0];
    }
    EXPECT_GT(std::ranges::min(wide_verdicts), 5U);
  }
}

TEST(GrowthTest, SmallWritesThatTheHostHasSeenEndAreDropped) {
  Program program;
  for (uint64_t i = 0; i < kRounds; ++i) {
    program.Use(program.queue, {4 * i, 4 * i + 4}, Mode::kWrite);
    if (i % 10 == 0) program.lanes.See(program.lanes[program.queue].clock);
    ASSERT_LT(program.shadow.size(), 400U);
  }
  EXPECT_EQ(program.shadow.written(), IntervalSet(Interval(0, 4 * kRounds)));
  EXPECT_FALSE(program.Use(program.NewQueue(), {0, 4 * kRounds}, Mode::kRead));
}

TEST(GrowthTest, AddressesThatNoBufferHasAnyMoreAreForgotten) {
  Program program;
  for (uint64_t i = 0; i < kRounds; ++i) {
    program.shadow.Claim(Page(i));
    program.Use(program.queue, Page(i), Mode::kWrite);
    program.shadow.Unclaim(Page(i), program.lanes);
    ASSERT_EQ(program.shadow.size(), 0U);
  }
}

TEST(GrowthTest, AClaimOverManyOthersTakesNoStepForEach) {
  Program program;
  for (uint64_t i = 0; i < kRounds; ++i) {
    program.shadow.Claim(Page(i));
    program.Use(program.queue, Page(i), Mode::kWrite);
    program.shadow.Claim({0, 256 * kRounds});
    program.Use(program.queue, {Page(i).begin, Page(i + 1).begin}, Mode::kRead);
    program.shadow.Unclaim({0, 256 * kRounds}, program.lanes);
  }
  EXPECT_LT(program.shadow.steps() / kRounds, 1000U);
  const uint32_t other = program.NewQueue();
  EXPECT_FALSE(program.Use(other, Page(7), Mode::kWrite));
  program.shadow.Claim({Page(7).end, Page(8).begin});
  EXPECT_TRUE(program.Use(other, {Page(7).end, Page(8).begin}, Mode::kWrite));
}

TEST(GrowthTest, SemaphoreKeepsOnlyRecentSignalsEvenIfTheHostNeverWaits) {
  Program program;
  const Clock& clock = program.lanes[program.queue].clock;
  Signals signals;
  for (uint64_t value = 1; value <= kRounds; ++value) {
    program.Use(program.queue, Page(0), Mode::kWrite);
    signals.Add(value, clock, program.lanes);
  }
  EXPECT_EQ(signals.size(), 4096U);
  EXPECT_EQ(signals.ClockOf(kRounds - 100)->TimeOf(program.queue), kRounds - 100);
  EXPECT_GE(signals.ClockOf(1)->TimeOf(program.queue), 1U);

  program.lanes.See(clock);
  signals.Add(kRounds + 1, Clock(), program.lanes);
  EXPECT_EQ(signals.size(), 0U);
}

TEST(GrowthTest, QueuesThatAreGoneGiveUpTheirLanesAndTimesKeepRising) {
  Program program;
  for (uint64_t i = 0; i < kRounds; ++i) {
    const uint32_t lane = program.NewQueue();
    ASSERT_LT(lane, 1100U);
    program.Use(lane, Page(i), Mode::kWrite);
    ASSERT_FALSE(program.lanes.Seen(program.lanes[lane].clock.stamp()));
    program.lanes.Retire(lane);
  }
}

}  // namespace
}  // namespace halyard::internal::check
