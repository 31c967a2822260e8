#include "drivers/vulkan/device_features.h"

#include <algorithm>
#include <string_view>

namespace halyard::vulkan {
namespace {

// Each of these extensions is enabled if the device offers it.
constexpr const char* kExtensions[] = {
    VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME,
    VK_EXT_MEMORY_BUDGET_EXTENSION_NAME,
    VK_EXT_PCI_BUS_INFO_EXTENSION_NAME,
    VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
    VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME,
    "VK_KHR_portability_subset",
};

}  // namespace

DeviceFeatures DeviceFeatures::Query(const Symbols& vk, VkPhysicalDevice device,
                                     uint32_t api_version,
                                     std::span<const VkExtensionProperties> extensions) {
  DeviceFeatures offered = {.api_version = api_version};
  for (const char* name : kExtensions) {
    const auto matches = [&](const VkExtensionProperties& extension) {
      return std::string_view(extension.extensionName) == name;
    };
    if (std::ranges::any_of(extensions, matches)) offered.extensions.push_back(name);
  }
  DeviceFeatures enabled = offered;
  vk.vkGetPhysicalDeviceFeatures2(device, offered.Chain());

#define HALYARD_ENABLE(feature) enabled.feature = offered.feature
  HALYARD_ENABLE(v10.features.shaderFloat64);
  HALYARD_ENABLE(v10.features.shaderInt16);
  HALYARD_ENABLE(v10.features.shaderInt64);
  HALYARD_ENABLE(v11.storageBuffer16BitAccess);
  HALYARD_ENABLE(v11.storagePushConstant16);
  HALYARD_ENABLE(v11.uniformAndStorageBuffer16BitAccess);
  HALYARD_ENABLE(v11.variablePointers);
  HALYARD_ENABLE(v11.variablePointersStorageBuffer);
  HALYARD_ENABLE(v12.bufferDeviceAddress);
  HALYARD_ENABLE(v12.scalarBlockLayout);
  HALYARD_ENABLE(v12.shaderBufferInt64Atomics);
  HALYARD_ENABLE(v12.shaderFloat16);
  HALYARD_ENABLE(v12.shaderInt8);
  HALYARD_ENABLE(v12.shaderSharedInt64Atomics);
  HALYARD_ENABLE(v12.shaderSubgroupExtendedTypes);
  HALYARD_ENABLE(v12.storageBuffer8BitAccess);
  HALYARD_ENABLE(v12.storagePushConstant8);
  HALYARD_ENABLE(v12.subgroupBroadcastDynamicId);
  HALYARD_ENABLE(v12.timelineSemaphore);
  HALYARD_ENABLE(v12.uniformAndStorageBuffer8BitAccess);
  HALYARD_ENABLE(v12.uniformBufferStandardLayout);
  // Enabling the memory model without device scope would forbid GLSL's plain atomics everywhere.
  if (offered.v12.vulkanMemoryModelDeviceScope) {
    HALYARD_ENABLE(v12.vulkanMemoryModel);
    HALYARD_ENABLE(v12.vulkanMemoryModelAvailabilityVisibilityChains);
    HALYARD_ENABLE(v12.vulkanMemoryModelDeviceScope);
  }
  HALYARD_ENABLE(v13.computeFullSubgroups);
  HALYARD_ENABLE(v13.maintenance4);
  HALYARD_ENABLE(v13.shaderIntegerDotProduct);
  HALYARD_ENABLE(v13.shaderZeroInitializeWorkgroupMemory);
  HALYARD_ENABLE(v13.subgroupSizeControl);
  HALYARD_ENABLE(atomic_float);
#undef HALYARD_ENABLE

  enabled.float_controls.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES;
  VkPhysicalDeviceVulkan11Properties subgroups = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
      .pNext = &enabled.float_controls};
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &subgroups};
  vk.vkGetPhysicalDeviceProperties2(device, &properties);
  enabled.subgroup_operations = subgroups.subgroupSupportedOperations;
  return enabled;
}

bool DeviceFeatures::HasExtension(const char* name) const {
  return std::ranges::count(extensions, std::string_view(name)) > 0;
}

VkPhysicalDeviceFeatures2* DeviceFeatures::Chain() {
  void* head = nullptr;
  const auto link = [&](auto& features, VkStructureType type) {
    features.sType = type;
    features.pNext = head;
    head = &features;
  };
  if (HasExtension(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME)) {
    link(atomic_float, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
  }
  if (api_version >= VK_API_VERSION_1_3) {
    link(v13, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  }
  link(v12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  link(v11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  link(v10, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  return &v10;
}

}  // namespace halyard::vulkan
