// What the checker remembers stays small however long the run is.

#include <cstdint>

#include "gtest/gtest.h"
#include "hal/src/check/clock.h"
#include "hal/src/check/shadow.h"
#include "hal/src/check/signals.h"

namespace halyard::internal::check {
namespace {

constexpr uint64_t kRounds = 20'000;

class GrowthTest : public testing::Test {
 protected:
  // An operation on the lane that uses memory.
  Stamp Advance(uint32_t lane) {
    const Stamp stamp = {lane, ++lanes_[lane].last};
    lanes_[lane].clock.Raise(stamp);
    return stamp;
  }

  Lanes lanes_;
  const uint32_t lane_ = lanes_.Open("queue", nullptr);
};

TEST_F(GrowthTest, SmallWritesThatTheHostHasSeenEndMerge) {
  Shadow shadow;
  for (uint64_t i = 0; i < kRounds; ++i) {
    const Event write = {Advance(lane_), {.mode = Mode::kWrite}, nullptr};
    shadow.Note({4 * i, 4 * i + 4}, write, lanes_[lane_].clock, lanes_);
    if (i % 10 == 0) lanes_.See(lanes_[lane_].clock);
    ASSERT_LT(shadow.cell_count(), 400U);
  }
  EXPECT_EQ(shadow.FindUnwritten({0, 5 * kRounds}), (ByteRange{4 * kRounds, 5 * kRounds}));
  EXPECT_NE(shadow.Inspect({0, 4 * kRounds}, Mode::kRead, Clock(), lanes_).rival, nullptr);
}

TEST_F(GrowthTest, AddressesThatNoBufferHasAnyMoreAreForgotten) {
  Shadow shadow;
  for (uint64_t i = 0; i < kRounds; ++i) {
    shadow.Claim({16 * i, 16 * i + 8}, /*written=*/true);
    shadow.Unclaim({16 * i, 16 * i + 8}, lanes_);
    ASSERT_LT(shadow.cell_count(), 400U);
  }
  EXPECT_EQ(shadow.FindUnwritten({0, 16 * kRounds}), (ByteRange{0, 16 * kRounds}));
}

TEST_F(GrowthTest, SemaphoreKeepsOnlyRecentSignalsEvenIfTheHostNeverWaits) {
  Signals signals;
  for (uint64_t value = 1; value <= kRounds; ++value) {
    Advance(lane_);
    signals.Add(value, lanes_[lane_].clock, lanes_);
  }
  EXPECT_EQ(signals.size(), 4096U);
  EXPECT_EQ(signals.ClockOf(kRounds - 100)->TimeOf(lane_), kRounds - 100);
  EXPECT_GE(signals.ClockOf(1)->TimeOf(lane_), 1U);

  lanes_.See(lanes_[lane_].clock);
  signals.Add(kRounds + 1, Clock(), lanes_);
  EXPECT_EQ(signals.size(), 0U);
}

TEST_F(GrowthTest, QueuesThatAreGoneGiveUpTheirLanesAndTimesKeepRising) {
  for (uint64_t i = 0; i < kRounds; ++i) {
    const uint32_t lane = lanes_.Open("brief", nullptr);
    ASSERT_LT(lane, 1100U);
    ASSERT_FALSE(lanes_.Seen(Advance(lane)));
    lanes_.Retire(lane);
  }
}

}  // namespace
}  // namespace halyard::internal::check
