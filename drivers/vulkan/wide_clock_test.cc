// Timestamps on a device whose counter has 36 bits, as Intel's has.

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

class WideClockTest : public VulkanTest {
 protected:
  static constexpr uint64_t kWrapTicks = uint64_t{1} << 36;

  // Opens a device whose counter wraps after `wrap_ns`, and shows the low bits of `ticks_`.
  void OpenWithNarrowCounter(double wrap_ns) {
    Pose<VkPhysicalDeviceProperties2>([wrap_ns](auto& all) {
      all.properties.limits.timestampPeriod = static_cast<float>(wrap_ns / kWrapTicks);
    });
    HALYARD_INTERCEPT(vkGetPhysicalDeviceQueueFamilyProperties,
                      [](auto next, auto device, auto count, VkQueueFamilyProperties* families) {
                        next(device, count, families);
                        if (families != nullptr) families->timestampValidBits = 36;
                      });
    HALYARD_INTERCEPT(vkCmdCopyQueryPoolResults, [this](auto, auto commands, auto, auto, auto,
                                                        VkBuffer to, VkDeviceSize offset, auto...) {
      const uint64_t counter = ticks_ % kWrapTicks;
      const auto update = reinterpret_cast<PFN_vkCmdUpdateBuffer>(
          RealSymbol(static_cast<VkInstance>(device_.native().context), "vkCmdUpdateBuffer"));
      update(commands, to, offset, sizeof(counter), &counter);
    });
    Open();
  }

  uint64_t StampAt(uint64_t ticks) {
    ticks_ = ticks;
    const Buffer word = Make({0, 0});
    Must(queue_.Timestamp(word));
    Must(queue_.Finish());
    uint64_t stamp = 0;
    std::memcpy(&stamp, word.data(), sizeof(stamp));
    return stamp;
  }

  std::atomic<uint64_t> ticks_ = 0;
};

TEST_F(WideClockTest, TimestampsGoOnRisingAsTheCounterWraps) {
  OpenWithNarrowCounter(3600e9);
  constexpr uint64_t kFirst = kWrapTicks - 5;
  const uint64_t first = StampAt(kFirst);
  EXPECT_EQ(StampAt(kFirst + 10) - first, 10);
  for (uint64_t step = 1; step < 12; ++step) {
    const uint64_t elapsed = step * (kWrapTicks / 3);
    EXPECT_EQ(StampAt(kFirst + elapsed) - first, elapsed);
  }
}

TEST_F(WideClockTest, WrapsWithNoTimestampBetweenThemAreCounted) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::duration<double, std::nano> kWrap = std::chrono::milliseconds(400);
  OpenWithNarrowCounter(kWrap.count());
  const Clock::time_point start = Clock::now();
  const auto now = [&] {
    return static_cast<uint64_t>((Clock::now() - start) / kWrap * kWrapTicks);
  };
  // A real counter is read when the work runs. This one is set before, so a round that a busy
  // machine has held up for a good part of a period has to be repeated.
  for (bool was_prompt = false; !was_prompt;) {
    const uint64_t before = now();
    const uint64_t first = StampAt(before);
    was_prompt = now() - before < kWrapTicks / 4;
    std::this_thread::sleep_for(1.6 * kWrap);
    const uint64_t after = now();
    const uint64_t second = StampAt(after);
    was_prompt &= now() - after < kWrapTicks / 4;
    if (was_prompt) {
      EXPECT_EQ(second - first, after - before);
    }
  }
}

}  // namespace
}  // namespace halyard::vulkan
