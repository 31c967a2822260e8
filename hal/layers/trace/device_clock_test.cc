#include "hal/layers/trace/device_clock.h"

#include <gtest/gtest.h>

namespace halyard::internal::trace {
namespace {

TEST(DeviceClockTest, TheQuickestRoundTripBoundsTheError) {
  DeviceClock clock(10);
  clock.Observe(0, 500'100, 500'100, 9000);  // Tick 500,000 is really time 0.
  clock.Observe(10'000, 501'002, 501'002, 10'050);
  clock.Observe(20'000, 502'100, 502'100, 29'000);
  EXPECT_EQ(clock.ToHost(503'000), 30'030);
}

TEST(DeviceClockTest, ItFollowsDriftEitherWayAndACounterThatWraps) {
  for (const double true_period : {0.999, 1.001}) {
    DeviceClock clock(1);
    for (int64_t now = 0; now < 100'000'000; now += 100'000) {
      const auto tick =
          static_cast<uint64_t>(static_cast<double>(now + 50) / true_period) % (1 << 24);
      clock.Observe(now, tick, tick, now + 100);
      ASSERT_NEAR(static_cast<double>(clock.ToHost(tick) - now), 50, 50);
    }
  }
}

}  // namespace
}  // namespace halyard::internal::trace
