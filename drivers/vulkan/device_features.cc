#include "drivers/vulkan/device_features.h"

#include <algorithm>
#include <utility>

namespace halyard::vulkan {
namespace {

struct Extension {
  const char* name;
  uint32_t structure_type = 0;  // Of its features, if it has any.
  // The first members of that structure. The others, and one without a name, stay off. A name has a
  // suffix where two extensions mean different things by it.
  std::string_view features[10] = {};
  bool is_in_13 = false;  // Vulkan 1.3 has these features in a structure of its own.
};

constexpr bool kIn13 = true;

// Each of these extensions is enabled if the device offers it.
constexpr Extension kExtensions[] = {
    {"VK_AMD_gcn_shader"},
    {"VK_AMD_gpu_shader_half_float"},
    {"VK_AMD_gpu_shader_int16"},
    {"VK_AMD_shader_ballot"},
    {"VK_AMD_shader_trinary_minmax"},
    {"VK_ARM_shader_core_builtins", 1000497000, {"shaderCoreBuiltins"}},
    {"VK_EXT_cooperative_matrix_maintenance1",
     1000659000,
     {"", "cooperativeMatrixReductions", "cooperativeMatrixConversionsEXT",
      "cooperativeMatrixPerElementOperations", "cooperativeMatrixGetCoordinate"}},
    {"VK_EXT_external_memory_host"},
    {"VK_EXT_memory_budget"},
    {"VK_EXT_pci_bus_info"},
    {"VK_EXT_shader_64bit_indexing", 1000627000, {"shader64BitIndexing"}},
    {"VK_EXT_shader_atomic_float",
     1000260000,
     {"shaderBufferFloat32Atomics", "shaderBufferFloat32AtomicAdd", "shaderBufferFloat64Atomics",
      "shaderBufferFloat64AtomicAdd", "shaderSharedFloat32Atomics", "shaderSharedFloat32AtomicAdd",
      "shaderSharedFloat64Atomics", "shaderSharedFloat64AtomicAdd"}},
    {"VK_EXT_shader_atomic_float2",
     1000273000,
     {"shaderBufferFloat16Atomics", "shaderBufferFloat16AtomicAdd",
      "shaderBufferFloat16AtomicMinMax", "shaderBufferFloat32AtomicMinMax",
      "shaderBufferFloat64AtomicMinMax", "shaderSharedFloat16Atomics",
      "shaderSharedFloat16AtomicAdd", "shaderSharedFloat16AtomicMinMax",
      "shaderSharedFloat32AtomicMinMax", "shaderSharedFloat64AtomicMinMax"}},
    {"VK_EXT_shader_float8", 1000567000, {"shaderFloat8", "shaderFloat8CooperativeMatrix"}},
    {"VK_EXT_shader_ocp_microscaling_types",
     1000672000,
     {"shaderFloat4", "shaderFloat6", "shaderFloat8UnsignedE8M0", "shaderMXInt8"}},
    {"VK_EXT_shader_replicated_composites", 1000564000, {"shaderReplicatedComposites"}},
    {"VK_EXT_shader_split_barrier", 1000305000, {"shaderSplitBarrier"}},
    {"VK_EXT_shader_subgroup_ballot"},
    {"VK_EXT_shader_subgroup_partitioned", 1000662000, {"shaderSubgroupPartitioned"}},
    {"VK_EXT_shader_subgroup_vote"},
    {"VK_INTEL_shader_integer_functions2", 1000209000, {"shaderIntegerFunctions2"}},
    {"VK_KHR_compute_shader_derivatives",
     1000201000,
     {"computeDerivativeGroupQuads", "computeDerivativeGroupLinear"}},
    {"VK_KHR_cooperative_matrix", 1000506000, {"cooperativeMatrix"}},
    {"VK_KHR_maintenance4", 1000413000, {"maintenance4"}, kIn13},
    {"VK_KHR_portability_subset"},
    {"VK_KHR_shader_bfloat16",
     1000141000,
     {"shaderBFloat16Type", "shaderBFloat16DotProduct", "shaderBFloat16CooperativeMatrix"}},
    {"VK_KHR_shader_clock", 1000181000, {"shaderSubgroupClock", "shaderDeviceClock"}},
    {"VK_KHR_shader_expect_assume", 1000544000, {"shaderExpectAssume"}},
    {"VK_KHR_shader_float_controls2", 1000528000, {"shaderFloatControls2"}},
    {"VK_KHR_shader_fma", 1000579000, {"shaderFmaFloat16", "shaderFmaFloat32", "shaderFmaFloat64"}},
    {"VK_KHR_shader_integer_dot_product", 1000280000, {"shaderIntegerDotProduct"}, kIn13},
    {"VK_KHR_shader_maximal_reconvergence", 1000434000, {"shaderMaximalReconvergence"}},
    {"VK_KHR_shader_non_semantic_info"},
    {"VK_KHR_shader_quad_control", 1000235000, {"shaderQuadControl"}},
    {"VK_KHR_shader_subgroup_rotate",
     1000416000,
     {"shaderSubgroupRotate", "shaderSubgroupRotateClustered"}},
    {"VK_KHR_shader_subgroup_uniform_control_flow",
     1000323000,
     {"shaderSubgroupUniformControlFlow"}},
    {"VK_KHR_workgroup_memory_explicit_layout",
     1000336000,
     {"workgroupMemoryExplicitLayout", "workgroupMemoryExplicitLayoutScalarBlockLayout",
      "workgroupMemoryExplicitLayout8BitAccess", "workgroupMemoryExplicitLayout16BitAccess"}},
    {"VK_KHR_zero_initialize_workgroup_memory",
     1000325000,
     {"shaderZeroInitializeWorkgroupMemory"},
     kIn13},
    {"VK_NV_compute_shader_derivatives",
     1000201000,
     {"computeDerivativeGroupQuads", "computeDerivativeGroupLinear"}},
    {"VK_NV_cooperative_matrix", 1000249000, {"cooperativeMatrixNV"}},
    {"VK_NV_cooperative_matrix2",
     1000593000,
     {"cooperativeMatrixWorkgroupScope", "cooperativeMatrixFlexibleDimensions",
      "cooperativeMatrixReductions", "cooperativeMatrixConversions",
      "cooperativeMatrixPerElementOperations", "cooperativeMatrixTensorAddressing",
      "cooperativeMatrixBlockLoads"}},
    {"VK_NV_cooperative_matrix_decode_vector", 1000689000, {"cooperativeMatrixDecodeVector"}},
    {"VK_NV_shader_atomic_float16_vector", 1000563000, {"shaderFloat16VectorAtomics"}},
    {"VK_NV_shader_sm_builtins", 1000154000, {"shaderSMBuiltins"}},
    {"VK_NV_shader_subgroup_partitioned"},
    {"VK_VALVE_shader_mixed_float_dot_product",
     1000673000,
     {"shaderMixedFloatDotProductFloat16AccFloat32", "shaderMixedFloatDotProductFloat16AccFloat16",
      "shaderMixedFloatDotProductBFloat16Acc", "shaderMixedFloatDotProductFloat8AccFloat32"}},
};

}  // namespace

DeviceFeatures DeviceFeatures::Query(const Symbols& vk, VkPhysicalDevice device,
                                     uint32_t api_version,
                                     std::span<const VkExtensionProperties> extensions) {
  absl::flat_hash_set<std::string_view> listed;
  for (const VkExtensionProperties& extension : extensions) listed.insert(extension.extensionName);
  DeviceFeatures offered;
  offered.api_version_ = api_version;
  for (const auto& [name, type, features, is_in_13] : kExtensions) {
    if (!listed.contains(name) || (is_in_13 && api_version >= VK_API_VERSION_1_3)) continue;
    offered.extensions_.push_back(name);
    offered.names_.insert(name);
    if (type != 0 && std::ranges::count(offered.more_, type, &Flags::sType) == 0) {
      offered.more_.emplace_back().sType = type;
    }
  }
  DeviceFeatures enabled = offered;
  vk.vkGetPhysicalDeviceFeatures2(device, offered.Chain());
  enabled.EnableCore(offered);
  enabled.EnableExtensions(offered);
  enabled.ReadProperties(vk, device);
  return enabled;
}

const char* DeviceFeatures::ExtensionOf(std::string_view feature) {
  const auto* found = std::ranges::find_if(kExtensions, [feature](const Extension& extension) {
    return std::ranges::count(extension.features, feature) != 0;
  });
  return found != std::end(kExtensions) ? found->name : nullptr;
}

void DeviceFeatures::EnableCore(const DeviceFeatures& offered) {
  const auto enable = [this](const char* name, VkBool32& enabled, VkBool32 is_offered) {
    enabled = is_offered;
    if (is_offered) names_.insert(name);
  };
#define HALYARD_ENABLE(group, name) enable(#name, this->group.name, offered.group.name)
  HALYARD_ENABLE(v10_.features, shaderFloat64);
  HALYARD_ENABLE(v10_.features, shaderInt16);
  HALYARD_ENABLE(v10_.features, shaderInt64);
  HALYARD_ENABLE(v10_.features, shaderStorageBufferArrayDynamicIndexing);
  HALYARD_ENABLE(v10_.features, shaderUniformBufferArrayDynamicIndexing);
  HALYARD_ENABLE(v11_, shaderDrawParameters);
  HALYARD_ENABLE(v11_, storageBuffer16BitAccess);
  HALYARD_ENABLE(v11_, storagePushConstant16);
  HALYARD_ENABLE(v11_, uniformAndStorageBuffer16BitAccess);
  HALYARD_ENABLE(v11_, variablePointers);
  HALYARD_ENABLE(v11_, variablePointersStorageBuffer);
  HALYARD_ENABLE(v12_, bufferDeviceAddress);
  HALYARD_ENABLE(v12_, runtimeDescriptorArray);
  HALYARD_ENABLE(v12_, scalarBlockLayout);
  HALYARD_ENABLE(v12_, shaderBufferInt64Atomics);
  HALYARD_ENABLE(v12_, shaderFloat16);
  HALYARD_ENABLE(v12_, shaderInt8);
  HALYARD_ENABLE(v12_, shaderSharedInt64Atomics);
  HALYARD_ENABLE(v12_, shaderStorageBufferArrayNonUniformIndexing);
  HALYARD_ENABLE(v12_, shaderSubgroupExtendedTypes);
  HALYARD_ENABLE(v12_, shaderUniformBufferArrayNonUniformIndexing);
  HALYARD_ENABLE(v12_, storageBuffer8BitAccess);
  HALYARD_ENABLE(v12_, storagePushConstant8);
  HALYARD_ENABLE(v12_, subgroupBroadcastDynamicId);
  HALYARD_ENABLE(v12_, timelineSemaphore);
  HALYARD_ENABLE(v12_, uniformAndStorageBuffer8BitAccess);
  HALYARD_ENABLE(v12_, uniformBufferStandardLayout);
  // Enabling the memory model without device scope would forbid GLSL's plain atomics everywhere.
  if (offered.v12_.vulkanMemoryModelDeviceScope) {
    HALYARD_ENABLE(v12_, vulkanMemoryModel);
    HALYARD_ENABLE(v12_, vulkanMemoryModelAvailabilityVisibilityChains);
    HALYARD_ENABLE(v12_, vulkanMemoryModelDeviceScope);
  }
  HALYARD_ENABLE(v13_, computeFullSubgroups);
  HALYARD_ENABLE(v13_, maintenance4);
  HALYARD_ENABLE(v13_, shaderDemoteToHelperInvocation);
  HALYARD_ENABLE(v13_, shaderIntegerDotProduct);
  HALYARD_ENABLE(v13_, shaderTerminateInvocation);
  HALYARD_ENABLE(v13_, shaderZeroInitializeWorkgroupMemory);
  HALYARD_ENABLE(v13_, subgroupSizeControl);
#undef HALYARD_ENABLE
}

void DeviceFeatures::EnableExtensions(const DeviceFeatures& offered) {
  for (const auto& [name, type, features, is_in_13] : kExtensions) {
    if (type == 0 || !Has(name)) continue;
    const size_t index = std::ranges::find(more_, type, &Flags::sType) - more_.begin();
    for (size_t i = 0; i < std::size(features); ++i) {
      if (features[i].empty() || !offered.more_[index].flags[i]) continue;
      more_[index].flags[i] = VK_TRUE;
      names_.insert(features[i]);
    }
  }
}

void DeviceFeatures::ReadProperties(const Symbols& vk, VkPhysicalDevice device) {
  VkPhysicalDeviceFloatControlsProperties floats = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties v11 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &floats};
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &v11};
  vk.vkGetPhysicalDeviceProperties2(device, &properties);
  const auto note = [this](const char* name, uint32_t is_offered) {
    if (is_offered != 0) names_.insert(name);
  };
#define HALYARD_SUBGROUP(bit) note(#bit, v11.subgroupSupportedOperations&(bit))
  HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_BASIC_BIT);
  HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_VOTE_BIT);
  HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT);
  HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_BALLOT_BIT);
  HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_SHUFFLE_BIT);
  HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT);
  HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_CLUSTERED_BIT);
  HALYARD_SUBGROUP(VK_SUBGROUP_FEATURE_QUAD_BIT);
#undef HALYARD_SUBGROUP
#define HALYARD_CONTROL(name)                  \
  note(#name "Float16", floats.name##Float16); \
  note(#name "Float32", floats.name##Float32); \
  note(#name "Float64", floats.name##Float64)
  HALYARD_CONTROL(shaderDenormPreserve);
  HALYARD_CONTROL(shaderDenormFlushToZero);
  HALYARD_CONTROL(shaderSignedZeroInfNanPreserve);
  HALYARD_CONTROL(shaderRoundingModeRTE);
  HALYARD_CONTROL(shaderRoundingModeRTZ);
#undef HALYARD_CONTROL
}

VkPhysicalDeviceFeatures2* DeviceFeatures::Chain() {
  void* head = nullptr;
  const auto link = [&head](auto& features, auto type) {
    features.sType = type;
    features.pNext = std::exchange(head, &features);
  };
  for (Flags& flags : more_) link(flags, flags.sType);
  if (api_version_ >= VK_API_VERSION_1_3) {
    link(v13_, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  }
  link(v12_, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  link(v11_, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  link(v10_, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  return &v10_;
}

}  // namespace halyard::vulkan
