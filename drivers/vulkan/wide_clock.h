// Extends timestamps to 64 bits on a device whose counter has fewer, and may wrap once an hour.
//
// A builtin kernel runs after each timestamp and completes its upper word. Of the values that end
// in the counter's bits, it picks the one nearest to what the host's clock predicts. It also
// records how far the device's clock leads the host's, so the two may drift apart.

#ifndef HALYARD_DRIVERS_VULKAN_WIDE_CLOCK_H_
#define HALYARD_DRIVERS_VULKAN_WIDE_CLOCK_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/vulkan/buffer.h"
#include "drivers/vulkan/context.h"
#include "halyard/driver/thread.h"

namespace halyard::vulkan {

// The push constants of the widening kernel. Each address is of a word in units of 2^32 ticks.
struct WidenArguments {
  uint64_t high;
  uint64_t host;
  uint64_t lead;
  uint32_t missing_bits;
};

class WideClock {
 public:
  explicit WideClock(const Context& context) : context_(context) {}

  // Returns the arguments that widen the value at address `timestamp`. The first call allocates.
  absl::StatusOr<WidenArguments> ArgumentsFor(uint64_t timestamp);

  // Tells the kernels the host's time. Call it before each submission.
  void Advance() {
    if (uint32_t* host = host_.load(std::memory_order_acquire)) Write(*host);
  }

 private:
  void Write(uint32_t& host) const;

  const Context& context_;
  const driver::Clock::time_point start_ = driver::Clock::now();
  driver::Mutex mutex_;
  std::unique_ptr<Buffer> words_ ABSL_GUARDED_BY(mutex_);
  std::atomic<uint32_t*> host_ = nullptr;  // The start of `words_`, once allocated.
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_WIDE_CLOCK_H_
