// The driver's own kernels, from device_libs/vulkan.

#ifndef HALYARD_DRIVERS_VULKAN_BUILTINS_H_
#define HALYARD_DRIVERS_VULKAN_BUILTINS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/pipeline.h"
#include "drivers/vulkan/wide_clock.h"
#include "halyard/driver/thread.h"

namespace halyard::vulkan {

// The push constants of the fill kernel, in which each invocation stores one pattern.
struct FillArguments {
  uint64_t address;
  uint64_t pattern;
  uint32_t count;
};

inline constexpr uint32_t kFillWorkgroupSize = 128;

class Builtins {
 public:
  explicit Builtins(const Context& context) : context_(context), clock_(context) {}

  // The first call of each function blocks while the vendor compiles the kernel.
  absl::StatusOr<const Pipeline*> Fill();
  absl::StatusOr<const Pipeline*> WidenTimestamp();

  WideClock& clock() { return clock_; }

 private:
  absl::StatusOr<const Pipeline*> Build(std::optional<Pipeline>& pipeline, const char* assembly,
                                        const char* name, uint32_t push_size_bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Context& context_;
  WideClock clock_;
  driver::Mutex mutex_;
  std::optional<Pipeline> fill_ ABSL_GUARDED_BY(mutex_);
  std::optional<Pipeline> widen_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_BUILTINS_H_
