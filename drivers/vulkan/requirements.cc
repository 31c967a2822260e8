#include "drivers/vulkan/requirements.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "drivers/vulkan/known_features.h"
#include "drivers/vulkan/validation.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

// Returns Unimplemented unless the device has one of `choices`, which are separated by spaces.
// `subject` names the SPIR-V extension that needs it, if any.
absl::Status Require(const DeviceFeatures& has, std::string_view choices,
                     std::string_view subject = {}) {
  std::string_view first;
  for (const absl::string_view piece :
       absl::StrSplit(absl::string_view(choices.data(), choices.size()), ' ', absl::SkipEmpty())) {
    const std::string_view choice(piece.data(), piece.size());
    if (has.Has(choice)) return absl::OkStatus();
    if (first.empty()) first = choice;
  }
  if (first.empty()) return absl::OkStatus();
  std::string text = "the SPIR-V module needs " + std::string(first);
  if (const char* extension = DeviceFeatures::ExtensionOf(first)) {
    absl::StrAppend(&text, " of ", extension);
  }
  if (!subject.empty()) text.append(" for ").append(subject);
  return absl::UnimplementedError(text + ", which this device lacks");
}

// One capability covers atomics in buffers and in shared memory, but a device may have only one
// kind: Intel's add floats only in buffers, and AMD's before RDNA 3 only in shared memory.
std::string AtomicFeature(const Module& module, spv::Op op, uint32_t pointer) {
  const char* place = module.TypeOf(pointer)[2] == spv::StorageClassWorkgroup ? "Shared" : "Buffer";
  const Instruction type = module.Definition(module.PointeeOf(pointer));
  if (type.op() == spv::OpTypeInt && type[2] == 64) {
    return absl::StrCat("shader", place, "Int64Atomics");
  }
  if (type.op() != spv::OpTypeFloat) return "";
  const char* operation = op == spv::OpAtomicFAddEXT ? "Add" : "s";
  if (op == spv::OpAtomicFMinEXT || op == spv::OpAtomicFMaxEXT) operation = "MinMax";
  return absl::StrCat("shader", place, "Float", type[2], "Atomic", operation);
}

std::string ModeFeature(Instruction mode) {
  switch (mode[2]) {
    case spv::ExecutionModeDenormPreserve:
      return absl::StrCat("shaderDenormPreserveFloat", mode[3]);
    case spv::ExecutionModeDenormFlushToZero:
      return absl::StrCat("shaderDenormFlushToZeroFloat", mode[3]);
    case spv::ExecutionModeSignedZeroInfNanPreserve:
      return absl::StrCat("shaderSignedZeroInfNanPreserveFloat", mode[3]);
    case spv::ExecutionModeRoundingModeRTE:
      return absl::StrCat("shaderRoundingModeRTEFloat", mode[3]);
    case spv::ExecutionModeRoundingModeRTZ:
      return absl::StrCat("shaderRoundingModeRTZFloat", mode[3]);
    case spv::ExecutionModeLocalSizeId:
      return "maintenance4";
    default:
      return "";
  }
}

// Returns the feature that `instruction` needs beyond its capability, or an empty string.
std::string FeatureOf(const Module& module, Instruction instruction) {
  const spv::Op op = instruction.op();
  if (op >= spv::OpAtomicLoad && op <= spv::OpAtomicXor) {
    return AtomicFeature(module, op, instruction[op == spv::OpAtomicStore ? 1 : 3]);
  }
  switch (static_cast<uint32_t>(op)) {
    case spv::OpAtomicFAddEXT:
    case spv::OpAtomicFMaxEXT:
    case spv::OpAtomicFMinEXT:
      return AtomicFeature(module, op, instruction[3]);
    case spv::OpExecutionMode:
    case spv::OpExecutionModeId:
      return ModeFeature(instruction);
    case spv::OpVariable: {
      const bool is_zeroed = instruction[3] == spv::StorageClassWorkgroup && instruction[4] != 0;
      return is_zeroed ? "shaderZeroInitializeWorkgroupMemory" : "";
    }
    case spv::OpReadClockKHR:
      return module.Definition(instruction[3])[3] == spv::ScopeDevice ? "shaderDeviceClock"
                                                                      : "shaderSubgroupClock";
    case spv::OpGroupNonUniformRotateKHR:
      return instruction[6] != 0 ? "shaderSubgroupRotateClustered" : "";
    case kOpFma:
      return absl::StrCat("shaderFmaFloat", 8 * module.ScalarBytes(instruction[1]));
    default:
      return "";
  }
}

// Only the validator can tell whether a module needs a scalar layout, so this runs it again.
absl::Status CheckLayouts(const DeviceFeatures& has, const Module& module) {
  constexpr char kShared[] = "workgroupMemoryExplicitLayoutScalarBlockLayout";
  const uint32_t explicit_layout = spv::CapabilityWorkgroupMemoryExplicitLayoutKHR;
  if (!has.Has(kShared) && std::ranges::count(module.capabilities(), explicit_layout) != 0 &&
      !Validate(module, {.scalar_shared_memory = false}).ok()) {
    return Require(has, kShared);
  }
  if (!has.Has("scalarBlockLayout") && !Validate(module, {.scalar_buffers = false}).ok()) {
    return Require(has, "scalarBlockLayout");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSupport(const DeviceFeatures& has, const Module& module) {
  HALYARD_RETURN_IF_ERROR(CheckExtensionsAreKnown(module.extensions()));
  for (const std::string_view name : module.extensions()) {
    HALYARD_RETURN_IF_ERROR(Require(has, FindExtension(name)->needs, name));
  }
  if (module.words()[kVersionWord] >= kVersion16 && has.api_version() < VK_API_VERSION_1_3) {
    return absl::UnimplementedError("the SPIR-V module needs Vulkan 1.3, which this device lacks");
  }
  for (const uint32_t capability : module.capabilities()) {
    const KnownCapability* known = FindCapability(capability);
    if (known == nullptr) {
      return absl::UnimplementedError(absl::StrCat("the SPIR-V module needs the capability ",
                                                   NameOfCapability(capability),
                                                   ", which the vulkan driver does not enable"));
    }
    HALYARD_RETURN_IF_ERROR(Require(has, known->needs));
  }
  for (const Instruction instruction : module.instructions()) {
    const std::string feature = FeatureOf(module, instruction);
    if (!feature.empty()) HALYARD_RETURN_IF_ERROR(Require(has, feature));
  }
  return CheckLayouts(has, module);
}

bool UsesSubgroups(const Module& module) {
  return std::ranges::any_of(module.capabilities(), [](uint32_t capability) {
    return (capability >= spv::CapabilityGroupNonUniform &&
            capability <= spv::CapabilityGroupNonUniformQuad) ||
           capability == spv::CapabilitySubgroupBallotKHR ||
           capability == spv::CapabilitySubgroupVoteKHR ||
           capability == spv::CapabilityGroupNonUniformRotateKHR;
  });
}

}  // namespace halyard::vulkan
