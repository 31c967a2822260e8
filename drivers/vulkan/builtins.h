// The driver's own kernel, from device_libs/vulkan.

#ifndef HALYARD_DRIVERS_VULKAN_BUILTINS_H_
#define HALYARD_DRIVERS_VULKAN_BUILTINS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/pipeline.h"
#include "halyard/driver/thread.h"

namespace halyard::vulkan {

// The push constants of the fill, which stores one pattern in each invocation.
struct FillArguments {
  uint64_t address;
  uint64_t pattern;
  uint32_t count;
};

inline constexpr uint32_t kFillWorkgroupSize = 128;

class Builtins {
 public:
  explicit Builtins(const Context& context) : context_(context) {}

  // The first call blocks while the vendor compiles.
  absl::StatusOr<const Pipeline*> Fill();

 private:
  const Context& context_;
  driver::Mutex mutex_;
  std::optional<Pipeline> fill_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_BUILTINS_H_
