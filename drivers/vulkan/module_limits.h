// Limits that keep a small SPIR-V module from taking much time or memory.

#ifndef HALYARD_DRIVERS_VULKAN_MODULE_LIMITS_H_
#define HALYARD_DRIVERS_VULKAN_MODULE_LIMITS_H_

#include <cstddef>
#include <span>

#include "absl/status/status.h"

namespace halyard::vulkan {

// Returns InvalidArgument if the module is over a limit. This runs before validation, and leaves
// other damage for the validator to report.
absl::Status CheckModuleLimits(std::span<const std::byte> image);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_MODULE_LIMITS_H_
