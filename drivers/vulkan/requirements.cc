#include "drivers/vulkan/requirements.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace halyard::vulkan {
namespace {

struct Requirement {
  const char* feature;  // Null if no device that this driver opens can meet the requirement.
  bool met;
};

constexpr Requirement kNothing = {"Vulkan 1.2", true};

#define HALYARD_FEATURE(group, name) \
  Requirement { #name, has.group.name == VK_TRUE }

// Returns the first of `choices` that is met, or else the first.
Requirement AnyOf(std::initializer_list<Requirement> choices) {
  const auto* met = std::ranges::find_if(choices, &Requirement::met);
  return met != choices.end() ? *met : *choices.begin();
}

// Returns the requirement of a float-controls execution mode at `bits`. Other modes have none.
Requirement RequireControl(const DeviceFeatures& has, uint32_t mode, uint32_t bits) {
#define HALYARD_CONTROL(name)                                                      \
  case spv::ExecutionMode##name:                                                   \
    if (bits == 16) return HALYARD_FEATURE(float_controls, shader##name##Float16); \
    if (bits == 32) return HALYARD_FEATURE(float_controls, shader##name##Float32); \
    return HALYARD_FEATURE(float_controls, shader##name##Float64)
  switch (mode) {
    HALYARD_CONTROL(DenormPreserve);
    HALYARD_CONTROL(DenormFlushToZero);
    HALYARD_CONTROL(SignedZeroInfNanPreserve);
    HALYARD_CONTROL(RoundingModeRTE);
    HALYARD_CONTROL(RoundingModeRTZ);
    default:
      return kNothing;
  }
#undef HALYARD_CONTROL
}

Requirement RequireCapability(const DeviceFeatures& has, spv::Capability capability) {
#define HALYARD_SUBGROUP(bit) Requirement{#bit, (has.subgroup_operations & (bit)) != 0}
  const auto for_any_width = [&](spv::ExecutionMode mode) {
    return AnyOf({RequireControl(has, mode, 32), RequireControl(has, mode, 16),
                  RequireControl(has, mode, 64)});
  };
  switch (capability) {
    case spv::CapabilityMatrix:
    case spv::CapabilityShader:
    case spv::CapabilityDeviceGroup:
    case spv::CapabilityPhysicalStorageBufferAddresses:
      return kNothing;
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
      return AnyOf({HALYARD_FEATURE(v12, shaderBufferInt64Atomics),
                    HALYARD_FEATURE(v12, shaderSharedInt64Atomics)});
    case spv::CapabilityAtomicFloat32AddEXT:
      return AnyOf({HALYARD_FEATURE(atomic_float, shaderBufferFloat32AtomicAdd),
                    HALYARD_FEATURE(atomic_float, shaderSharedFloat32AtomicAdd)});
    case spv::CapabilityAtomicFloat64AddEXT:
      return AnyOf({HALYARD_FEATURE(atomic_float, shaderBufferFloat64AtomicAdd),
                    HALYARD_FEATURE(atomic_float, shaderSharedFloat64AtomicAdd)});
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
    case spv::CapabilityVulkanMemoryModelDeviceScope:
      return HALYARD_FEATURE(v12, vulkanMemoryModelDeviceScope);
    case spv::CapabilityDotProduct:
    case spv::CapabilityDotProductInputAll:
    case spv::CapabilityDotProductInput4x8Bit:
    case spv::CapabilityDotProductInput4x8BitPacked:
      return HALYARD_FEATURE(v13, shaderIntegerDotProduct);
    case spv::CapabilityDenormPreserve:
      return for_any_width(spv::ExecutionModeDenormPreserve);
    case spv::CapabilityDenormFlushToZero:
      return for_any_width(spv::ExecutionModeDenormFlushToZero);
    case spv::CapabilitySignedZeroInfNanPreserve:
      return for_any_width(spv::ExecutionModeSignedZeroInfNanPreserve);
    case spv::CapabilityRoundingModeRTE:
      return for_any_width(spv::ExecutionModeRoundingModeRTE);
    case spv::CapabilityRoundingModeRTZ:
      return for_any_width(spv::ExecutionModeRoundingModeRTZ);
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
}

// One capability covers atomics in buffers and in shared memory, but a device may have only one
// kind: Intel's add floats only in buffers, and AMD's before RDNA 3 only in shared memory.
Requirement RequireAtomic(const DeviceFeatures& has, const Module& module, spv::Op op,
                          uint32_t pointer) {
#define HALYARD_ATOMIC(group, name)                       \
  (is_shared ? HALYARD_FEATURE(group, shaderShared##name) \
             : HALYARD_FEATURE(group, shaderBuffer##name))
  const Instruction pointer_type = module.Definition(module.Definition(pointer)[1]);
  const bool is_shared = pointer_type[2] == spv::StorageClassWorkgroup;
  const Instruction type = module.Definition(pointer_type[3]);
  const uint32_t bits = type[2];
  if (type.op() == spv::OpTypeInt) return bits == 64 ? HALYARD_ATOMIC(v12, Int64Atomics) : kNothing;
  if (bits != 32 && bits != 64) return {"atomics on 16-bit floats", false};
  if (op == spv::OpAtomicFAddEXT) {
    return bits == 32 ? HALYARD_ATOMIC(atomic_float, Float32AtomicAdd)
                      : HALYARD_ATOMIC(atomic_float, Float64AtomicAdd);
  }
  return bits == 32 ? HALYARD_ATOMIC(atomic_float, Float32Atomics)
                    : HALYARD_ATOMIC(atomic_float, Float64Atomics);
#undef HALYARD_ATOMIC
}

// Returns what `instruction` requires beyond its capability.
Requirement RequireInstruction(const DeviceFeatures& has, const Module& module,
                               Instruction instruction) {
  const spv::Op op = instruction.op();
  const size_t words = instruction.words().size();
  if (op == spv::OpAtomicStore) return RequireAtomic(has, module, op, instruction[1]);
  if ((op >= spv::OpAtomicLoad && op <= spv::OpAtomicXor) || op == spv::OpAtomicFAddEXT) {
    return RequireAtomic(has, module, op, instruction[3]);
  }
  if (op == spv::OpExecutionMode && words == 4) {
    return RequireControl(has, instruction[2], instruction[3]);
  }
  // The fifth word is an initializer.
  if (op == spv::OpVariable && words == 5 && instruction[3] == spv::StorageClassWorkgroup) {
    return HALYARD_FEATURE(v13, shaderZeroInitializeWorkgroupMemory);
  }
  return kNothing;
}

#undef HALYARD_FEATURE

// Returns true if a module for this device may declare the SPIR-V `extension`.
bool Accepts(const DeviceFeatures& has, std::string_view extension) {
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

absl::Status CheckSupport(const DeviceFeatures& has, const Module& module) {
  constexpr char kLacks[] = ", which this device lacks";
  constexpr char kNotEnabled[] = ", which the vulkan driver does not enable on this device";
  if (module.needs_vulkan_13() && has.api_version < VK_API_VERSION_1_3) {
    return Needs("Vulkan 1.3", kLacks);
  }
  for (const std::string& extension : module.extensions()) {
    if (!Accepts(has, extension)) return Needs(extension, kNotEnabled);
  }
  for (const spv::Capability capability : module.capabilities()) {
    const Requirement requirement = RequireCapability(has, capability);
    if (requirement.feature == nullptr) {
      return Needs("SPIR-V capability ", static_cast<uint32_t>(capability), kNotEnabled);
    }
    if (!requirement.met) return Needs(requirement.feature, kLacks);
  }
  constexpr uint32_t kFirstInstruction = 5;
  for (uint32_t word = kFirstInstruction; word < module.words().size();) {
    const Instruction instruction = module.At(word);
    const Requirement requirement = RequireInstruction(has, module, instruction);
    if (!requirement.met) return Needs(requirement.feature, kLacks);
    word += instruction.words().size();
  }
  if (!has.v12.scalarBlockLayout && module.NeedsScalarLayout()) {
    return Needs("scalarBlockLayout", kLacks);
  }
  return absl::OkStatus();
}

bool UsesSubgroups(const Module& module) {
  return std::ranges::any_of(module.capabilities(), [](spv::Capability capability) {
    return capability >= spv::CapabilityGroupNonUniform &&
           capability <= spv::CapabilityGroupNonUniformQuad;
  });
}

}  // namespace halyard::vulkan
