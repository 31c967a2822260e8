// What the checker remembers stays small however long the run is.

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "hal/layers/check/shadow.h"
#include "hal/layers/check/signal_clocks.h"
#include "hal/layers/check/vector_clock.h"

namespace halyard::internal::check {
namespace {

constexpr uint64_t kRounds = 20'000;

ByteRange Page(uint64_t index) { return {256 * index, 256 * index + 128}; }

// Checks operations on one buffer as `CheckAndRecord` does.
class Program {
 public:
  uint32_t NewQueue() { return clocks.Open("queue", nullptr); }

  // A barrier that waits for all that `other` has been given.
  void Follow(uint32_t queue_id, uint32_t other) {
    VectorClock clock = clocks[queue_id].clock;
    clock.Join(clocks[other].clock, clocks);
    clock.Advance(Next(queue_id));
    clocks.Advance(clock);
  }

  // False if it races.
  bool Use(uint32_t queue_id, ByteRange range, Mode mode) {
    VectorClock clock = clocks[queue_id].clock;
    const Shadow::Finding finding = shadow.Inspect(range, mode, clock, clocks);
    if (finding.conflict != nullptr) return false;
    if (finding.was_slow) shadow.Summarize(range, mode, clock, clock.epoch(), clocks);
    clock.Advance(Next(queue_id));
    shadow.Record(range, {clock, {.mode = mode}, nullptr}, clocks);
    clocks.Advance(clock);
    return true;
  }

  Epoch Next(uint32_t queue_id) const {
    return {queue_id, std::max(clocks[queue_id].start, clocks[queue_id].clock.epoch().time) + 1};
  }

  QueueClocks clocks;
  Shadow shadow;
  const uint32_t queue = NewQueue();
};

// The suite's random programs are too short for a summary to be made.
TEST(GrowthTest, SummariesChangeNoVerdict) {
  struct Past {
    ByteRange range;
    Mode mode;
    Epoch epoch;
  };
  for (const uint32_t queues : {3, 100}) {
    std::mt19937 random(queues);
    Program program;
    for (uint32_t i = 1; i < queues; ++i) program.NewQueue();
    const auto pick = [&] { return static_cast<uint32_t>(1 + random() % queues); };
    std::vector<Past> past;
    size_t wide_verdicts[2] = {};
    for (int step = 0; step < 3000; ++step) {
      const uint32_t queue_id = pick();
      const bool is_wide = random() % 10 == 0;
      // A wide use follows all queues, or only every other.
      const uint32_t stride = 1 + random() % 2;
      for (uint32_t other = 1; is_wide && other <= queues; other += stride) {
        program.Follow(queue_id, other);
      }
      const uint64_t begin = random() % 5000;
      const ByteRange range = {begin, begin + 1 + random() % (is_wide ? 5000 : 4)};
      const Mode mode = random() % (is_wide ? 8 : 2) == 0 ? Mode::kWrite : Mode::kRead;
      const bool races = std::ranges::any_of(past, [&](const Past& earlier) {
        return earlier.range.Overlaps(range) && (IsExclusive(mode) || IsExclusive(earlier.mode)) &&
               !program.clocks.HappensBefore(earlier.epoch, program.clocks[queue_id].clock);
      });
      ASSERT_EQ(program.Use(queue_id, range, mode), !races) << queues << " queues, step " << step;
      if (!races) past.push_back({range, mode, program.clocks[queue_id].clock.epoch()});
      if (is_wide) ++wide_verdicts[races ? 1 : 0];
    }
    EXPECT_GT(std::ranges::min(wide_verdicts), 5U);
  }
}

TEST(GrowthTest, SmallWritesThatTheHostHasSeenEndAreDropped) {
  Program program;
  for (uint64_t i = 0; i < kRounds; ++i) {
    program.Use(program.queue, {4 * i, 4 * i + 4}, Mode::kWrite);
    if (i % 10 == 0) program.clocks.MarkSeen(program.clocks[program.queue].clock);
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
    program.shadow.Unclaim(Page(i), program.clocks);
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
    program.shadow.Unclaim({0, 256 * kRounds}, program.clocks);
  }
  EXPECT_LT(program.shadow.steps() / kRounds, 1000U);
  const uint32_t other = program.NewQueue();
  EXPECT_FALSE(program.Use(other, Page(7), Mode::kWrite));
  program.shadow.Claim({Page(7).end, Page(8).begin});
  EXPECT_TRUE(program.Use(other, {Page(7).end, Page(8).begin}, Mode::kWrite));
}

TEST(GrowthTest, SemaphoreKeepsOnlyRecentSignalsEvenIfTheHostNeverWaits) {
  Program program;
  const VectorClock& clock = program.clocks[program.queue].clock;
  SignalClocks signals;
  for (uint64_t value = 1; value <= kRounds; ++value) {
    program.Use(program.queue, Page(0), Mode::kWrite);
    signals.Add(value, clock, program.clocks);
  }
  EXPECT_EQ(signals.size(), 4096U);
  EXPECT_EQ(signals.ClockOf(kRounds - 100)->TimeOf(program.queue), kRounds - 100);
  EXPECT_GE(signals.ClockOf(1)->TimeOf(program.queue), 1U);

  program.clocks.MarkSeen(clock);
  signals.Add(kRounds + 1, VectorClock(), program.clocks);
  EXPECT_EQ(signals.size(), 0U);
}

TEST(GrowthTest, QueuesThatAreGoneGiveUpTheirIdsAndTimesKeepRising) {
  Program program;
  for (uint64_t i = 0; i < kRounds; ++i) {
    const uint32_t queue_id = program.NewQueue();
    ASSERT_LT(queue_id, 1100U);
    program.Use(queue_id, Page(i), Mode::kWrite);
    ASSERT_FALSE(program.clocks.IsSeen(program.clocks[queue_id].clock.epoch()));
    program.clocks.Retire(queue_id);
  }
}

}  // namespace
}  // namespace halyard::internal::check
