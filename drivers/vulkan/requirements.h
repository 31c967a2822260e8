// Checks a module's requirements against a device's features.

#ifndef HALYARD_DRIVERS_VULKAN_REQUIREMENTS_H_
#define HALYARD_DRIVERS_VULKAN_REQUIREMENTS_H_

#include "absl/status/status.h"
#include "drivers/vulkan/device_features.h"
#include "drivers/vulkan/module.h"

namespace halyard::vulkan {

// Returns Unimplemented, naming the feature, if `module` needs one that is not enabled. A vendor is
// not required to detect that.
absl::Status CheckSupport(const DeviceFeatures& has, const Module& module);

bool UsesSubgroups(const Module& module);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_REQUIREMENTS_H_
