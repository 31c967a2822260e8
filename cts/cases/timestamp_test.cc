// The device's clock.

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/time/clock.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class TimestampTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!device_.info().capabilities.timestamps) GTEST_SKIP() << "no timestamps";
  }

  std::vector<uint64_t> ReadTicks(const Buffer& buffer) {
    const Data data = ReadBytes(buffer);
    std::vector<uint64_t> ticks(data.size() / 8);
    std::memcpy(ticks.data(), data.data(), data.size());
    return ticks;
  }
};

TEST_F(TimestampTest, WritesEightBytesAtTheStartOfItsRangeAndSignals) {
  for (const Memory memory : kBothMemories) {
    const Buffer buffer = MakeBytes(Data(24), memory);
    const Semaphore done;
    Must(queue_.Timestamp(buffer.Slice(8), {.signal = {done.At(1)}}));
    Await(done.At(1));
    const std::vector<uint64_t> ticks = ReadTicks(buffer);
    EXPECT_EQ(ticks[0], 0U);
    EXPECT_NE(ticks[1], 0U);
    EXPECT_EQ(ticks[2], 0U);
  }
}

TEST_F(TimestampTest, ManyInFlightFollowTheOrderOfTheQueue) {
  constexpr size_t kCount = 300;
  const Buffer buffer = MakeBytes(Data(8 * kCount));
  for (size_t i = 0; i < kCount; ++i) Must(queue_.Timestamp(buffer.Slice(8 * i)));
  const std::vector<uint64_t> ticks = ReadTicks(buffer);
  EXPECT_NE(ticks.front(), 0U);
  EXPECT_LT(ticks.front(), ticks.back());
  EXPECT_TRUE(std::ranges::is_sorted(ticks));
}

// The host's clock brackets the interval from both sides, however slow the device is.
TEST_F(TimestampTest, TicksTimesThePeriodAreNanoseconds) {
  const absl::Duration pause = absl::Milliseconds(50);
  const Buffer buffer = MakeBytes(Data(16));
  const Semaphore gate;
  const absl::Time start = absl::Now();
  Must(queue_.Timestamp(buffer));
  Await(queue_);
  Must(queue_.Timestamp(buffer.Slice(8), {.wait = {gate.At(1)}}));
  absl::SleepFor(pause);
  Must(gate.Signal(1));
  const std::vector<uint64_t> ticks = ReadTicks(buffer);
  const absl::Duration measured = absl::Nanoseconds(static_cast<double>(ticks[1] - ticks[0]) *
                                                    device_.info().timestamp_period_ns);
  EXPECT_GE(measured, 0.95 * pause);
  EXPECT_LE(measured, 1.05 * (absl::Now() - start));
}

TEST_F(TimestampTest, EachReplayInFlightWritesItsOwnTimesRoundItsWork) {
  const Buffer word = MakeWords({1});
  const Buffer buffer = MakeBytes(Data(64));
  Recorder recorder = device_.Record();
  recorder.Timestamp(Slot(0));
  recorder.Dispatch(Find("churn"), {}, {word, word, kChurnRounds});
  recorder.Timestamp(Slot(0, 8));
  const CommandBuffer commands = Must(recorder.Finish());
  for (size_t i = 0; i < 4; ++i) Must(queue_.Execute(commands, {buffer.Slice(16 * i)}));
  const std::vector<uint64_t> ticks = ReadTicks(buffer);
  EXPECT_NE(ticks.front(), 0U);
  EXPECT_TRUE(std::ranges::is_sorted(ticks));
  for (size_t i = 0; i < 4; ++i) EXPECT_LT(ticks[2 * i], ticks[2 * i + 1]);
}

TEST_F(TimestampTest, LaterCommandsSeeTheValue) {
  const Buffer buffer = MakeBytes(Data(16));
  Recorder recorder = device_.Record();
  recorder.Timestamp(buffer);
  recorder.Copy(buffer.Slice(8), buffer.Slice(0, 8));
  Must(queue_.Execute(Must(recorder.Finish())));
  const std::vector<uint64_t> ticks = ReadTicks(buffer);
  EXPECT_NE(ticks[0], 0U);
  EXPECT_EQ(ticks[1], ticks[0]);
}

TEST_F(TimestampTest, DestinationThatIsShortMisalignedNullOrReadOnlyIsRefused) {
  const Buffer buffer = MakeBytes(Data(16));
  Recorder recorder = device_.Record();
  recorder.Timestamp(Slot(0));
  const CommandBuffer commands = Must(recorder.Finish());
  for (const Ref& bad :
       {Ref(buffer.Slice(0, 7)), Ref(buffer.Slice(4)), Ref(nullptr), ReadOnly(buffer)}) {
    ExpectMisuse(queue_.Timestamp(bad));
    ExpectMisuse(queue_.Execute(commands, {bad}));
  }
  ExpectBytes(buffer, Data(16));
}

}  // namespace
}  // namespace halyard::cts
