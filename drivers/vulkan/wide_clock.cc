#include "drivers/vulkan/wide_clock.h"

#include <chrono>

#include "halyard/device.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {

absl::StatusOr<WidenArguments> WideClock::ArgumentsFor(uint64_t timestamp) {
  const uint32_t missing_bits = 64 - context_.physical().timestamp_bits;
  const driver::MutexLock lock(mutex_);
  if (words_ == nullptr) {
    HALYARD_ASSIGN_OR_RETURN(words_,
                             Buffer::Allocate(context_, kAllocationAlignment, Placement::kHost));
    auto* words = reinterpret_cast<uint32_t*>(words_->data());
    Write(words[0]);
    // With a lead of one whole period, the first timestamp cannot come out below zero.
    words[1] = uint32_t{1} << (32 - missing_bits);
    host_.store(words, std::memory_order_release);
  }
  return WidenArguments{.high = timestamp + sizeof(uint32_t),
                        .host = words_->address(),
                        .lead = words_->address() + sizeof(uint32_t),
                        .missing_bits = missing_bits};
}

void WideClock::Write(uint32_t& host) const {
  const std::chrono::duration<double, std::nano> elapsed = driver::Clock::now() - start_;
  const double ticks = elapsed.count() / context_.physical().info.timestamp_period_ns;
  std::atomic_ref(host).store(static_cast<uint32_t>(static_cast<uint64_t>(ticks) >> 32),
                              std::memory_order_relaxed);
}

}  // namespace halyard::vulkan
