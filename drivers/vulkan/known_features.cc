#include "drivers/vulkan/known_features.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "drivers/vulkan/grammar.h"
#include "halyard/driver/errors.h"

namespace halyard::vulkan {
namespace {

constexpr bool kNewer = true;

constexpr KnownCapability kCapabilities[] = {
    {spv::CapabilityMatrix, ""},
    {spv::CapabilityShader, ""},
    {spv::CapabilityDerivativeControl, ""},
    {spv::CapabilityDeviceGroup, ""},
    {spv::CapabilityPhysicalStorageBufferAddresses, ""},
    {spv::CapabilityShaderNonUniform, ""},
    // A module may declare these for its other entry points.
    {spv::CapabilityImage1D, ""},
    {spv::CapabilityImageBuffer, ""},
    {spv::CapabilityImageQuery, ""},
    {spv::CapabilityInputAttachment, ""},
    {spv::CapabilitySampled1D, ""},
    {spv::CapabilitySampledBuffer, ""},
    {spv::CapabilityStorageImageExtendedFormats, ""},
    {spv::CapabilityDemoteToHelperInvocation, "shaderDemoteToHelperInvocation"},
    {spv::CapabilityDrawParameters, "shaderDrawParameters"},

    {spv::CapabilityFloat16, "shaderFloat16"},
    {spv::CapabilityFloat64, "shaderFloat64"},
    {spv::CapabilityInt8, "shaderInt8"},
    {spv::CapabilityInt16, "shaderInt16"},
    {spv::CapabilityInt64, "shaderInt64"},
    {spv::CapabilityStorageBuffer8BitAccess, "storageBuffer8BitAccess"},
    {spv::CapabilityUniformAndStorageBuffer8BitAccess, "uniformAndStorageBuffer8BitAccess"},
    {spv::CapabilityStoragePushConstant8, "storagePushConstant8"},
    {spv::CapabilityStorageBuffer16BitAccess, "storageBuffer16BitAccess"},
    {spv::CapabilityUniformAndStorageBuffer16BitAccess, "uniformAndStorageBuffer16BitAccess"},
    {spv::CapabilityStoragePushConstant16, "storagePushConstant16"},
    {spv::CapabilityVariablePointers, "variablePointers"},
    {spv::CapabilityVariablePointersStorageBuffer, "variablePointersStorageBuffer"},
    {spv::CapabilityVulkanMemoryModel, "vulkanMemoryModelDeviceScope"},
    {spv::CapabilityVulkanMemoryModelDeviceScope, "vulkanMemoryModelDeviceScope"},
    {spv::CapabilityRuntimeDescriptorArray, "runtimeDescriptorArray"},
    {spv::CapabilityStorageBufferArrayDynamicIndexing, "shaderStorageBufferArrayDynamicIndexing"},
    {spv::CapabilityUniformBufferArrayDynamicIndexing, "shaderUniformBufferArrayDynamicIndexing"},
    {spv::CapabilityStorageBufferArrayNonUniformIndexing,
     "shaderStorageBufferArrayNonUniformIndexing"},
    {spv::CapabilityUniformBufferArrayNonUniformIndexing,
     "shaderUniformBufferArrayNonUniformIndexing"},
    {spv::CapabilityWorkgroupMemoryExplicitLayoutKHR, "workgroupMemoryExplicitLayout"},
    {spv::CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR,
     "workgroupMemoryExplicitLayout8BitAccess"},
    {spv::CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR,
     "workgroupMemoryExplicitLayout16BitAccess"},
    {spv::CapabilityInt64Atomics, "shaderBufferInt64Atomics shaderSharedInt64Atomics"},
    {spv::CapabilityAtomicFloat16AddEXT,
     "shaderBufferFloat16AtomicAdd shaderSharedFloat16AtomicAdd"},
    {spv::CapabilityAtomicFloat32AddEXT,
     "shaderBufferFloat32AtomicAdd shaderSharedFloat32AtomicAdd"},
    {spv::CapabilityAtomicFloat64AddEXT,
     "shaderBufferFloat64AtomicAdd shaderSharedFloat64AtomicAdd"},
    {spv::CapabilityAtomicFloat16MinMaxEXT,
     "shaderBufferFloat16AtomicMinMax shaderSharedFloat16AtomicMinMax"},
    {spv::CapabilityAtomicFloat32MinMaxEXT,
     "shaderBufferFloat32AtomicMinMax shaderSharedFloat32AtomicMinMax"},
    {spv::CapabilityAtomicFloat64MinMaxEXT,
     "shaderBufferFloat64AtomicMinMax shaderSharedFloat64AtomicMinMax"},
    {spv::CapabilityDenormPreserve,
     "shaderDenormPreserveFloat32 shaderDenormPreserveFloat16 shaderDenormPreserveFloat64"},
    {spv::CapabilityDenormFlushToZero,
     "shaderDenormFlushToZeroFloat32 shaderDenormFlushToZeroFloat16 "
     "shaderDenormFlushToZeroFloat64"},
    {spv::CapabilitySignedZeroInfNanPreserve,
     "shaderSignedZeroInfNanPreserveFloat32 shaderSignedZeroInfNanPreserveFloat16 "
     "shaderSignedZeroInfNanPreserveFloat64"},
    {spv::CapabilityRoundingModeRTE,
     "shaderRoundingModeRTEFloat32 shaderRoundingModeRTEFloat16 shaderRoundingModeRTEFloat64"},
    {spv::CapabilityRoundingModeRTZ,
     "shaderRoundingModeRTZFloat32 shaderRoundingModeRTZFloat16 shaderRoundingModeRTZFloat64"},
    {spv::CapabilityDotProduct, "shaderIntegerDotProduct"},
    {spv::CapabilityDotProductInputAll, "shaderIntegerDotProduct"},
    {spv::CapabilityDotProductInput4x8Bit, "shaderIntegerDotProduct"},
    {spv::CapabilityDotProductInput4x8BitPacked, "shaderIntegerDotProduct"},
    {spv::CapabilityGroupNonUniform, "VK_SUBGROUP_FEATURE_BASIC_BIT"},
    {spv::CapabilityGroupNonUniformVote, "VK_SUBGROUP_FEATURE_VOTE_BIT"},
    {spv::CapabilityGroupNonUniformArithmetic, "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"},
    {spv::CapabilityGroupNonUniformBallot, "VK_SUBGROUP_FEATURE_BALLOT_BIT"},
    {spv::CapabilityGroupNonUniformShuffle, "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"},
    {spv::CapabilityGroupNonUniformShuffleRelative, "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT"},
    {spv::CapabilityGroupNonUniformClustered, "VK_SUBGROUP_FEATURE_CLUSTERED_BIT"},
    {spv::CapabilityGroupNonUniformQuad, "VK_SUBGROUP_FEATURE_QUAD_BIT"},
    {spv::CapabilityGroupNonUniformPartitionedNV,
     "VK_NV_shader_subgroup_partitioned shaderSubgroupPartitioned"},
    {spv::CapabilityGroupNonUniformRotateKHR, "shaderSubgroupRotate"},
    {spv::CapabilityGroups, "VK_AMD_shader_ballot"},
    {spv::CapabilitySubgroupBallotKHR, "VK_EXT_shader_subgroup_ballot"},
    {spv::CapabilitySubgroupVoteKHR, "VK_EXT_shader_subgroup_vote"},
    {spv::CapabilityComputeDerivativeGroupQuadsNV, "computeDerivativeGroupQuads"},
    {spv::CapabilityComputeDerivativeGroupLinearNV, "computeDerivativeGroupLinear"},
    {spv::CapabilityCooperativeMatrixNV, "cooperativeMatrixNV"},
    {spv::CapabilityExpectAssumeKHR, "shaderExpectAssume"},
    {spv::CapabilityIntegerFunctions2INTEL, "shaderIntegerFunctions2"},
    {spv::CapabilityShaderClockKHR, "VK_KHR_shader_clock"},
    {spv::CapabilityShaderSMBuiltinsNV, "shaderSMBuiltins"},
    {4165, "shaderCoreBuiltins", kNewer},
    {4212, "shaderFloat8", kNewer},
    {4213, "shaderFloat8CooperativeMatrix", kNewer},
    {4228, "shaderFloat6", kNewer},
    {4229, "shaderFloat4", kNewer},
    {4230, "shaderFloat8UnsignedE8M0", kNewer},
    {4231, "shaderMXInt8", kNewer},
    {4232, "shaderFloat4 shaderFloat6", kNewer},
    {5087, "shaderQuadControl", kNewer},
    {5116, "shaderBFloat16Type", kNewer},
    {5117, "shaderBFloat16DotProduct", kNewer},
    {5118, "shaderBFloat16CooperativeMatrix", kNewer},
    {5404, "shaderFloat16VectorAtomics", kNewer},
    {5426, "shader64BitIndexing", kNewer},
    {5429, "cooperativeMatrixConversionsEXT", kNewer},
    {5430, "cooperativeMatrixReductions", kNewer},
    {5431, "cooperativeMatrixConversions", kNewer},
    {5432, "cooperativeMatrixPerElementOperations", kNewer},
    {5433, "cooperativeMatrixTensorAddressing", kNewer},
    {5434, "cooperativeMatrixBlockLoads", kNewer},
    {5438, "cooperativeMatrixGetCoordinate", kNewer},
    {5439, "cooperativeMatrixTensorAddressing", kNewer},
    {5447, "cooperativeMatrixDecodeVector", kNewer},
    {6022, "cooperativeMatrix", kNewer},
    {6024, "shaderReplicatedComposites", kNewer},
    {6029, "shaderFloatControls2", kNewer},
    {6030, "shaderFmaFloat32 shaderFmaFloat16 shaderFmaFloat64", kNewer},
    {6141, "shaderSplitBarrier", kNewer},
    {6912, "shaderMixedFloatDotProductFloat16AccFloat32", kNewer},
    {6913, "shaderMixedFloatDotProductFloat16AccFloat16", kNewer},
    {6914, "shaderMixedFloatDotProductBFloat16Acc", kNewer},
    {6915, "shaderMixedFloatDotProductFloat8AccFloat32", kNewer},
};

constexpr KnownExtension kSpirvExtensions[] = {
    {"SPV_AMD_gcn_shader", "VK_AMD_gcn_shader"},
    {"SPV_AMD_gpu_shader_half_float", "VK_AMD_gpu_shader_half_float"},
    {"SPV_AMD_gpu_shader_int16", "VK_AMD_gpu_shader_int16"},
    {"SPV_AMD_shader_ballot", "VK_AMD_shader_ballot"},
    {"SPV_AMD_shader_trinary_minmax", "VK_AMD_shader_trinary_minmax"},
    {"SPV_ARM_core_builtins", "VK_ARM_shader_core_builtins"},
    {"SPV_EXT_cooperative_matrix_maintenance1", "VK_EXT_cooperative_matrix_maintenance1"},
    {"SPV_EXT_demote_to_helper_invocation", "shaderDemoteToHelperInvocation"},
    {"SPV_EXT_descriptor_indexing", ""},
    {"SPV_EXT_float8", "VK_EXT_shader_float8"},
    {"SPV_EXT_ocp_microscaling_types", "VK_EXT_shader_ocp_microscaling_types"},
    {"SPV_EXT_physical_storage_buffer", ""},
    {"SPV_EXT_replicated_composites", "VK_EXT_shader_replicated_composites"},
    {"SPV_EXT_shader_64bit_indexing", "VK_EXT_shader_64bit_indexing"},
    {"SPV_EXT_shader_atomic_float16_add", "VK_EXT_shader_atomic_float2"},
    {"SPV_EXT_shader_atomic_float_add", "VK_EXT_shader_atomic_float"},
    {"SPV_EXT_shader_atomic_float_min_max", "VK_EXT_shader_atomic_float2"},
    {"SPV_EXT_shader_subgroup_partitioned", "VK_EXT_shader_subgroup_partitioned"},
    {"SPV_EXT_split_barrier", "VK_EXT_shader_split_barrier"},
    {"SPV_INTEL_shader_integer_functions2", "VK_INTEL_shader_integer_functions2"},
    {"SPV_KHR_16bit_storage", ""},
    {"SPV_KHR_8bit_storage", ""},
    {"SPV_KHR_bfloat16", "VK_KHR_shader_bfloat16"},
    {"SPV_KHR_compute_shader_derivatives", "VK_KHR_compute_shader_derivatives"},
    {"SPV_KHR_cooperative_matrix", "VK_KHR_cooperative_matrix"},
    {"SPV_KHR_device_group", ""},
    {"SPV_KHR_expect_assume", "VK_KHR_shader_expect_assume"},
    {"SPV_KHR_float_controls", ""},
    {"SPV_KHR_float_controls2", "VK_KHR_shader_float_controls2"},
    {"SPV_KHR_fma", "VK_KHR_shader_fma"},
    {"SPV_KHR_integer_dot_product", "shaderIntegerDotProduct"},
    {"SPV_KHR_maximal_reconvergence", "VK_KHR_shader_maximal_reconvergence"},
    {"SPV_KHR_no_integer_wrap_decoration", ""},
    {"SPV_KHR_non_semantic_info", ""},
    {"SPV_KHR_physical_storage_buffer", ""},
    {"SPV_KHR_quad_control", "VK_KHR_shader_quad_control"},
    {"SPV_KHR_shader_ballot", "VK_EXT_shader_subgroup_ballot"},
    {"SPV_KHR_shader_clock", "VK_KHR_shader_clock"},
    {"SPV_KHR_shader_draw_parameters", ""},
    {"SPV_KHR_storage_buffer_storage_class", ""},
    {"SPV_KHR_subgroup_rotate", "VK_KHR_shader_subgroup_rotate"},
    {"SPV_KHR_subgroup_uniform_control_flow", "VK_KHR_shader_subgroup_uniform_control_flow"},
    {"SPV_KHR_subgroup_vote", "VK_EXT_shader_subgroup_vote"},
    {"SPV_KHR_terminate_invocation", "shaderTerminateInvocation"},
    {"SPV_KHR_variable_pointers", ""},
    {"SPV_KHR_vulkan_memory_model", ""},
    {"SPV_KHR_workgroup_memory_explicit_layout", "VK_KHR_workgroup_memory_explicit_layout"},
    {"SPV_NV_compute_shader_derivatives", "VK_NV_compute_shader_derivatives"},
    {"SPV_NV_cooperative_matrix", "VK_NV_cooperative_matrix"},
    {"SPV_NV_cooperative_matrix2", "VK_NV_cooperative_matrix2"},
    {"SPV_NV_cooperative_matrix_decode_vector", "VK_NV_cooperative_matrix_decode_vector"},
    {"SPV_NV_shader_atomic_fp16_vector", "VK_NV_shader_atomic_float16_vector"},
    {"SPV_NV_shader_sm_builtins", "VK_NV_shader_sm_builtins"},
    {"SPV_NV_shader_subgroup_partitioned",
     "VK_NV_shader_subgroup_partitioned shaderSubgroupPartitioned"},
    {"SPV_NV_tensor_addressing", "VK_NV_cooperative_matrix2"},
    {"SPV_VALVE_mixed_float_dot_product", "VK_VALVE_shader_mixed_float_dot_product"},
};

}  // namespace

const KnownCapability* FindCapability(uint32_t capability) {
  const auto* found = std::ranges::find(kCapabilities, capability, &KnownCapability::capability);
  return found != std::end(kCapabilities) ? found : nullptr;
}

const KnownExtension* FindExtension(std::string_view name) {
  const auto* found = std::ranges::find(kSpirvExtensions, name, &KnownExtension::name);
  return found != std::end(kSpirvExtensions) ? found : nullptr;
}

absl::Status CheckExtensionsAreKnown(std::span<const std::string_view> extensions) {
  constexpr size_t kMostText = 200;
  std::string unknown;
  for (const std::string_view name : extensions) {
    if (FindExtension(name) != nullptr || unknown.size() > kMostText) continue;
    absl::StrAppend(&unknown, unknown.empty() ? "" : " and ", driver::Printable(name));
  }
  if (unknown.empty()) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat("the SPIR-V module needs ", unknown,
                                               ", which the vulkan driver does not enable"));
}

}  // namespace halyard::vulkan
