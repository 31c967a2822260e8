// The optional features of a device, by their names in the Vulkan specification.

#ifndef HALYARD_DRIVERS_VULKAN_DEVICE_FEATURES_H_
#define HALYARD_DRIVERS_VULKAN_DEVICE_FEATURES_H_

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/library.h"

namespace halyard::vulkan {

// The features that the driver enables: all that the device offers to compute kernels, except those
// that slow other work down.
class DeviceFeatures {
 public:
  static DeviceFeatures Query(const Symbols& vk, VkPhysicalDevice device, uint32_t api_version,
                              std::span<const VkExtensionProperties> extensions);

  // Returns the extension that has `feature`, or null if that is in the core of Vulkan 1.2.
  static const char* ExtensionOf(std::string_view feature);

  // `name` is a feature, an extension, a class of subgroup operations or a float control.
  bool Has(std::string_view name) const { return names_.contains(name); }
  uint32_t api_version() const { return api_version_; }
  const std::vector<const char*>& extensions() const { return extensions_; }

  // Links the structures of the enabled features. The chain is valid until this object moves.
  VkPhysicalDeviceFeatures2* Chain();

 private:
  // Any extension's structure of features. Declaring it here keeps what the driver enables
  // independent of the age of the Vulkan headers.
  struct Flags {
    uint32_t sType = 0;
    void* pNext = nullptr;
    std::array<VkBool32, 12> flags = {};
  };

  void EnableCore(const DeviceFeatures& offered);
  void EnableExtensions(const DeviceFeatures& offered);
  void ReadProperties(const Symbols& vk, VkPhysicalDevice device);

  uint32_t api_version_ = 0;
  absl::flat_hash_set<std::string_view> names_;
  std::vector<const char*> extensions_;
  VkPhysicalDeviceFeatures2 v10_ = {};
  VkPhysicalDeviceVulkan11Features v11_ = {};
  VkPhysicalDeviceVulkan12Features v12_ = {};
  VkPhysicalDeviceVulkan13Features v13_ = {};
  std::vector<Flags> more_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_DEVICE_FEATURES_H_
