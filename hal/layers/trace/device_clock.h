// Converts a device's timestamps to the host's clock.

#ifndef HAL_LAYERS_TRACE_DEVICE_CLOCK_H_
#define HAL_LAYERS_TRACE_DEVICE_CLOCK_H_

#include <algorithm>
#include <cstdint>
#include <optional>

namespace halyard::internal::trace {

// Work cannot start before it is issued, nor end after it is seen to end. The offset between the
// clocks moves only as far as those bounds force it, which follows drift without the vendor's help.
class DeviceClock {
 public:
  explicit DeviceClock(double period_ns) : period_ns_(period_ns) {}

  // Adjusts the offset so that one submission's ticks lie between `issued_ns` and `seen_ns`.
  void Observe(int64_t issued_ns, uint64_t first_tick, uint64_t last_tick, int64_t seen_ns) {
    // Anchor at the end first, since on a cold start the delay before the work is the longer one.
    if (!anchor_) anchor_ = {last_tick, seen_ns};
    if (ToHost(first_tick) < issued_ns) anchor_ = {first_tick, issued_ns};
    if (ToHost(last_tick) > seen_ns) anchor_ = {last_tick, seen_ns};
  }

  // Requires an earlier call of `Observe`.
  int64_t ToHost(uint64_t tick) const {
    // A counter that has wrapped, or garbage from a lost device, must not overflow.
    constexpr double kFarNs = 1e18;
    const double ticks = static_cast<double>(static_cast<int64_t>(tick - anchor_->tick));
    return anchor_->time_ns + static_cast<int64_t>(std::clamp(ticks * period_ns_, -kFarNs, kFarNs));
  }

 private:
  struct Anchor {
    uint64_t tick;
    int64_t time_ns;
  };

  double period_ns_;
  std::optional<Anchor> anchor_;
};

}  // namespace halyard::internal::trace

#endif  // HAL_LAYERS_TRACE_DEVICE_CLOCK_H_
