#include "drivers/vulkan/device_features.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "drivers/vulkan/module.h"

namespace halyard::vulkan {
namespace {

// Each is enabled where it is offered.
constexpr const char* kExtensions[] = {
    VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME,
    VK_EXT_MEMORY_BUDGET_EXTENSION_NAME,
    VK_EXT_PCI_BUS_INFO_EXTENSION_NAME,
    VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
    VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME,
    "VK_KHR_portability_subset",
};

struct Requirement {
  const char* feature;  // Null if no device that this driver opens can meet it.
  bool met;
};

Requirement Require(const Features& has, spv::Capability capability) {
#define HALYARD_FEATURE(group, name) Requirement{#name, has.group.name == VK_TRUE}
#define HALYARD_SUBGROUP(bit) Requirement{#bit, (has.subgroup_operations & (bit)) != 0}
  switch (capability) {
    case spv::CapabilityMatrix:
    case spv::CapabilityShader:
    case spv::CapabilityDeviceGroup:
    case spv::CapabilityPhysicalStorageBufferAddresses:
      return {"Vulkan 1.2", true};
    case spv::CapabilityFloat16:
      return HALYARD_FEATURE(v12, shaderFloat16);
    case spv::CapabilityFloat64:
      return HALYARD_FEATURE(v10.features, shaderFloat64);
    case spv::CapabilityInt8:
      return HALYARD_FEATURE(v12, shaderInt8);
    case spv::CapabilityInt16:
      return HALYARD_FEATURE(v10.features, shaderInt16);
    case spv::CapabilityInt64:
      return HALYARD_FEATURE(v10.features, shaderInt64);
    case spv::CapabilityInt64Atomics:
      return HALYARD_FEATURE(v12, shaderBufferInt64Atomics);
    case spv::CapabilityAtomicFloat32AddEXT:
      return HALYARD_FEATURE(atomic_float, shaderBufferFloat32AtomicAdd);
    case spv::CapabilityAtomicFloat64AddEXT:
      return HALYARD_FEATURE(atomic_float, shaderBufferFloat64AtomicAdd);
    case spv::CapabilityStorageBuffer8BitAccess:
      return HALYARD_FEATURE(v12, storageBuffer8BitAccess);
    case spv::CapabilityUniformAndStorageBuffer8BitAccess:
      return HALYARD_FEATURE(v12, uniformAndStorageBuffer8BitAccess);
    case spv::CapabilityStoragePushConstant8:
      return HALYARD_FEATURE(v12, storagePushConstant8);
    case spv::CapabilityStorageBuffer16BitAccess:
      return HALYARD_FEATURE(v11, storageBuffer16BitAccess);
    case spv::CapabilityUniformAndStorageBuffer16BitAccess:
      return HALYARD_FEATURE(v11, uniformAndStorageBuffer16BitAccess);
    case spv::CapabilityStoragePushConstant16:
      return HALYARD_FEATURE(v11, storagePushConstant16);
    case spv::CapabilityVariablePointers:
      return HALYARD_FEATURE(v11, variablePointers);
    case spv::CapabilityVariablePointersStorageBuffer:
      return HALYARD_FEATURE(v11, variablePointersStorageBuffer);
    case spv::CapabilityVulkanMemoryModel:
      return HALYARD_FEATURE(v12, vulkanMemoryModel);
    case spv::CapabilityVulkanMemoryModelDeviceScope:
      return HALYARD_FEATURE(v12, vulkanMemoryModelDeviceScope);
    case spv::CapabilityDotProduct:
    case spv::CapabilityDotProductInputAll:
    case spv::CapabilityDotProductInput4x8Bit:
    case spv::CapabilityDotProductInput4x8BitPacked:
      return HALYARD_FEATURE(v13, shaderIntegerDotProduct);
    case spv::CapabilityDenormPreserve:
    case spv::CapabilityDenormFlushToZero:
    case spv::CapabilitySignedZeroInfNanPreserve:
    case spv::CapabilityRoundingModeRTE:
    case spv::CapabilityRoundingModeRTZ:
      return {"float controls", has.float_controls.contains(capability)};
    case spv::CapabilityGroupNonUniform:
      return HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_BASIC_BIT);
    case spv::CapabilityGroupNonUniformVote:
      return HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_VOTE_BIT);
    case spv::CapabilityGroupNonUniformArithmetic:
      return HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT);
    case spv::CapabilityGroupNonUniformBallot:
      return HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_BALLOT_BIT);
    case spv::CapabilityGroupNonUniformShuffle:
      return HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_SHUFFLE_BIT);
    case spv::CapabilityGroupNonUniformShuffleRelative:
      return HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT);
    case spv::CapabilityGroupNonUniformClustered:
      return HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_CLUSTERED_BIT);
    case spv::CapabilityGroupNonUniformQuad:
      return HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_QUAD_BIT);
    default:
      return {nullptr, false};
  }
#undef HALYARD_SUBGROUP
#undef HALYARD_FEATURE
}

// Whether a module may declare this SPIR-V extension.
bool Accepts(const Features& has, std::string_view extension) {
  constexpr std::string_view kInVulkan12[] = {
      "SPV_EXT_descriptor_indexing",
      "SPV_EXT_physical_storage_buffer",
      "SPV_KHR_16bit_storage",
      "SPV_KHR_8bit_storage",
      "SPV_KHR_device_group",
      "SPV_KHR_float_controls",
      "SPV_KHR_physical_storage_buffer",
      "SPV_KHR_storage_buffer_storage_class",
      "SPV_KHR_variable_pointers",
      "SPV_KHR_vulkan_memory_model",
  };
  const bool is_13 = has.api_version >= VK_API_VERSION_1_3;
  if (extension == "SPV_KHR_integer_dot_product") return is_13;
  if (extension == "SPV_KHR_non_semantic_info") {
    return is_13 || has.HasExtension(VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME);
  }
  if (extension == "SPV_EXT_shader_atomic_float_add") {
    return has.HasExtension(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
  }
  return std::ranges::count(kInVulkan12, extension) > 0;
}

template <typename... Pieces>
absl::Status Needs(const Pieces&... pieces) {
  return absl::UnimplementedError(absl::StrCat("the SPIR-V module needs ", pieces...));
}

}  // namespace

Features Features::Query(const Symbols& vk, VkPhysicalDevice device, uint32_t api_version,
                         std::span<const VkExtensionProperties> extensions) {
  Features offered = {.api_version = api_version};
  for (const char* name : kExtensions) {
    const auto matches = [&](const VkExtensionProperties& extension) {
      return std::string_view(extension.extensionName) == name;
    };
    if (std::ranges::any_of(extensions, matches)) offered.extensions.push_back(name);
  }
  Features enabled = offered;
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
  HALYARD_ENABLE(v12.vulkanMemoryModel);
  HALYARD_ENABLE(v12.vulkanMemoryModelAvailabilityVisibilityChains);
  HALYARD_ENABLE(v12.vulkanMemoryModelDeviceScope);
  HALYARD_ENABLE(v13.maintenance4);
  HALYARD_ENABLE(v13.shaderIntegerDotProduct);
  HALYARD_ENABLE(v13.shaderZeroInitializeWorkgroupMemory);
  HALYARD_ENABLE(atomic_float);
#undef HALYARD_ENABLE

  VkPhysicalDeviceFloatControlsProperties floats = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties subgroups = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &floats};
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &subgroups};
  vk.vkGetPhysicalDeviceProperties2(device, &properties);
  enabled.subgroup_operations = subgroups.subgroupSupportedOperations;
  // A module may declare a control that the device has for any width.
#define HALYARD_CONTROL(name)                                         \
  if (floats.shader##name##Float16 || floats.shader##name##Float32 || \
      floats.shader##name##Float64) {                                 \
    enabled.float_controls.insert(spv::Capability##name);             \
  }
  HALYARD_CONTROL(DenormPreserve)
  HALYARD_CONTROL(DenormFlushToZero)
  HALYARD_CONTROL(SignedZeroInfNanPreserve)
  HALYARD_CONTROL(RoundingModeRTE)
  HALYARD_CONTROL(RoundingModeRTZ)
#undef HALYARD_CONTROL
  return enabled;
}

bool Features::HasExtension(const char* name) const {
  return std::ranges::count(extensions, std::string_view(name)) > 0;
}

VkPhysicalDeviceFeatures2* Features::Chain() {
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

absl::Status Features::CheckSupport(const Module& module) const {
  constexpr char kLacks[] = ", which this device lacks";
  constexpr char kNotEnabled[] = ", which the vulkan driver does not enable on this device";
  if (module.needs_vulkan_13() && api_version < VK_API_VERSION_1_3) {
    return Needs("Vulkan 1.3", kLacks);
  }
  for (const std::string& extension : module.extensions()) {
    if (!Accepts(*this, extension)) return Needs(extension, kNotEnabled);
  }
  for (const spv::Capability capability : module.capabilities()) {
    const Requirement requirement = Require(*this, capability);
    if (requirement.feature == nullptr) {
      return Needs("SPIR-V capability ", static_cast<uint32_t>(capability), kNotEnabled);
    }
    if (!requirement.met) return Needs(requirement.feature, kLacks);
  }
  if (!v12.scalarBlockLayout && module.NeedsScalarLayout()) {
    return Needs("scalarBlockLayout", kLacks);
  }
  return absl::OkStatus();
}

}  // namespace halyard::vulkan
