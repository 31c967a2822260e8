#include "drivers/vulkan/adapt.h"

#include "drivers/vulkan/loop_exits.h"
#include "drivers/vulkan/requirements.h"
#include "drivers/vulkan/rewriter.h"

namespace halyard::vulkan {
namespace {

constexpr uint32_t kMaximallyReconverges = 6023;  // An execution mode.

bool IsFence(const Module& module, Instruction instruction) {
  return instruction.op() == spv::OpMemoryBarrier ||
         (instruction.op() == spv::OpControlBarrier &&
          module.Definition(instruction[1])[3] == spv::ScopeSubgroup);
}

}  // namespace

void AdaptTranslated(std::vector<uint32_t>& code, const Module& module,
                     const PhysicalDevice& device) {
  const DeviceFeatures& features = device.features;
  Rewriter rewriter(code);
  std::vector<std::vector<uint32_t>> modes;
  if (features.Has("shaderDenormPreserveFloat16")) {
    rewriter.Require(spv::CapabilityDenormPreserve);
    modes.push_back({spv::ExecutionModeDenormPreserve, 16});
    // AMD's devices have one setting for both widths.
    if (features.Has("shaderDenormPreserveFloat64")) {
      modes.push_back({spv::ExecutionModeDenormPreserve, 64});
    }
  }
  if (UsesSubgroups(module) && features.Has("shaderMaximalReconvergence")) {
    rewriter.Require(spv::CapabilityShader, "SPV_KHR_maximal_reconvergence");
    modes.push_back({kMaximallyReconverges});
  } else if (UsesSubgroups(module) && features.Has("shaderSubgroupUniformControlFlow")) {
    rewriter.Require(spv::CapabilityShader, "SPV_KHR_subgroup_uniform_control_flow");
    modes.push_back({spv::ExecutionModeSubgroupUniformControlFlowKHR});
  }
  code = rewriter.Write([&](Instruction instruction, std::vector<uint32_t>& out) {
    if (device.workarounds.drop_fences && IsFence(module, instruction)) return;
    out.insert(out.end(), instruction.words().begin(), instruction.words().end());
    if (instruction.op() != spv::OpEntryPoint) return;
    for (const std::vector<uint32_t>& mode : modes) {
      Emit(out, spv::OpExecutionMode, {instruction[2]}, mode);
    }
  });
  if (device.workarounds.pin_loop_exits) PinLoopExits(code);
}

}  // namespace halyard::vulkan
