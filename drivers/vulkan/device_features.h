// The optional features of a device.

#ifndef HALYARD_DRIVERS_VULKAN_DEVICE_FEATURES_H_
#define HALYARD_DRIVERS_VULKAN_DEVICE_FEATURES_H_

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <span>
#include <vector>

#include "drivers/vulkan/library.h"

namespace halyard::vulkan {

// The features that the driver enables: all that the device offers to compute kernels, except those
// that slow other work down.
struct DeviceFeatures {
  static DeviceFeatures Query(const Symbols& vk, VkPhysicalDevice device, uint32_t api_version,
                              std::span<const VkExtensionProperties> extensions);

  bool HasExtension(const char* name) const;

  // Links the structures that this device supports. The chain is valid until this object moves.
  VkPhysicalDeviceFeatures2* Chain();

  uint32_t api_version = 0;
  VkSubgroupFeatureFlags subgroup_operations = 0;
  VkPhysicalDeviceFloatControlsProperties float_controls = {};
  std::vector<const char*> extensions = {};
  VkPhysicalDeviceFeatures2 v10 = {};
  VkPhysicalDeviceVulkan11Features v11 = {};
  VkPhysicalDeviceVulkan12Features v12 = {};
  VkPhysicalDeviceVulkan13Features v13 = {};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float = {};
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_DEVICE_FEATURES_H_
