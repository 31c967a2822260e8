#include "drivers/vulkan/executable.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "drivers/vulkan/loop_check.h"
#include "drivers/vulkan/requirements.h"
#include "drivers/vulkan/workgroup.h"
#include "halyard/driver/align.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

// A kernel whose workgroup size or shared memory size comes from the launch. Vulkan fixes both in
// the pipeline, so this class builds one pipeline for each shape.
class LaunchShapedKernel final : public driver::Kernel {
 public:
  LaunchShapedKernel(const Executable& executable, size_t index, KernelInfo info,
                     std::span<const Constant> constants, uint32_t element_bytes)
      : executable_(executable),
        index_(index),
        info_(std::move(info)),
        constants_(constants.begin(), constants.end()),
        element_bytes_(element_bytes) {}

  const KernelInfo& info() const override { return info_; }

  absl::StatusOr<const driver::Kernel*> Prepare(const driver::WorkgroupShape& shape) override {
    const uint32_t bytes = std::max(shape.shared_memory_bytes, 1u);
    const uint32_t length = element_bytes_ == 0 ? 1 : (bytes - 1) / element_bytes_ + 1;
    const Reserved reserved = {shape.size[0], shape.size[1], shape.size[2], length};

    const driver::MutexLock lock(mutex_);
    if (const auto found = built_.find(reserved); found != built_.end()) return found->second.get();
    std::vector<Constant> constants = constants_;
    for (uint32_t i = 0; i < reserved.size(); ++i) {
      constants.push_back({kLaunchSizeId + i, reserved[i]});
    }
    HALYARD_ASSIGN_OR_RETURN(auto kernel, executable_.Build(index_, info_, constants));
    return (built_[reserved] = std::move(kernel)).get();
  }

 private:
  using Reserved = std::array<uint32_t, kSharedLengthId - kLaunchSizeId + 1>;

  const Executable& executable_;
  const size_t index_;
  const KernelInfo info_;
  const std::vector<Constant> constants_;
  const uint32_t element_bytes_;
  driver::Mutex mutex_;
  absl::flat_hash_map<Reserved, std::unique_ptr<vulkan::Kernel>> built_ ABSL_GUARDED_BY(mutex_);
};

// Checks the device's limits, since exceeding one is undefined behaviour and not a vendor's error.
absl::Status CheckLimits(const VkPhysicalDeviceLimits& limits, const PipelineSource& source,
                         const Workgroup& workgroup) {
  const auto length = std::ranges::find(source.constants, kSharedLengthId, &Constant::id);
  const uint64_t dynamic_bytes =
      length == source.constants.end() ? 0 : length->value.bits() * workgroup.dynamic_element_bytes;
  const auto count = [&](VkDescriptorType type) {
    return static_cast<uint64_t>(std::ranges::count(source.descriptors, type));
  };
  const auto [x, y, z] = workgroup.size;
  const struct {
    const char* what;
    uint64_t needed;
    uint64_t limit;
  } needs[] = {
      {"invocations along x", x, limits.maxComputeWorkGroupSize[0]},
      {"invocations along y", y, limits.maxComputeWorkGroupSize[1]},
      {"invocations along z", z, limits.maxComputeWorkGroupSize[2]},
      {"invocations in a workgroup", uint64_t{x} * y * z, limits.maxComputeWorkGroupInvocations},
      {"bytes of shared memory", workgroup.shared_bytes + dynamic_bytes,
       limits.maxComputeSharedMemorySize},
      {"bytes of push constants", source.push_offset_bytes + source.push_size_bytes,
       limits.maxPushConstantsSize},
      {"storage buffers", count(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER),
       std::min(limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers)},
      {"uniform buffers", count(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER),
       std::min(limits.maxPerStageDescriptorUniformBuffers, limits.maxDescriptorSetUniformBuffers)},
      {"buffers of both kinds", source.descriptors.size(), limits.maxPerStageResources},
  };
  for (const auto& [what, needed, limit] : needs) {
    if (needed > limit) {
      return absl::OutOfRangeError(absl::StrCat("kernel '", source.entry_point, "' needs ", needed,
                                                " ", what, "; the device's limit is ", limit));
    }
  }
  return absl::OkStatus();
}

// Requires subgroups of `DeviceInfo::subgroup_size` lanes. Otherwise Intel's drivers may run 8 or
// 16 of the 32 lanes that they report, and SPIR-V 1.6 lets any vendor choose.
void FixSubgroups(const PhysicalDevice& device, const Workgroup& workgroup,
                  PipelineSource& source) {
  const uint32_t lanes = device.info.subgroup_size;
  const auto [x, y, z] = workgroup.size;
  if (uint64_t{x} * y * z > uint64_t{lanes} * device.max_fixed_subgroups) return;
  source.subgroup_size = lanes;
  source.full_subgroups = x % lanes == 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Executable::Load(const Context& context,
                                                             const driver::Variant& variant,
                                                             bool unified) {
  HALYARD_ASSIGN_OR_RETURN(Program program, Reflect(variant));
  for (const Module& module : program.modules) {
    HALYARD_RETURN_IF_ERROR(CheckSupport(context.physical().features, module));
  }
  const uint64_t global_bytes = program.global_bytes;
  const uint64_t limit = context.physical().limits.maxStorageBufferRange;
  if (global_bytes > limit) {
    return absl::OutOfRangeError(absl::StrCat("the executable's globals take ", global_bytes,
                                              " bytes; the device's limit is ", limit));
  }
  auto executable = std::make_unique<Executable>(context, std::move(program), unified);
  if (global_bytes > 0) {
    // The host zeroes the globals, because only the core may submit to the queues.
    HALYARD_ASSIGN_OR_RETURN(executable->globals_,
                             Buffer::Allocate(context, global_bytes, Placement::kShared));
    std::memset(executable->globals_->data(), 0, global_bytes);
  }
  return executable;
}

absl::StatusOr<std::unique_ptr<driver::Kernel>> Executable::CreateKernel(
    size_t index, const KernelOptions& options) {
  const std::span<const Constant> constants = options.constants;
  const KernelLayout& layout = program_.layouts[index];
  const Module& module = program_.modules[layout.module];
  HALYARD_ASSIGN_OR_RETURN(
      const Workgroup workgroup,
      MeasureWorkgroup(module, module.entry_points()[layout.entry_point], constants));

  KernelInfo info = program_.info.kernels[index];
  if (!workgroup.size_from_launch) info.workgroup_size = workgroup.size;
  info.shared_memory_bytes = workgroup.shared_bytes;
  const VkPhysicalDeviceLimits& limits = context_.physical().limits;
  for (size_t i = 0; i < layout.descriptors.size(); ++i) {
    info.parameters[i].buffer_alignment_bytes = static_cast<uint32_t>(
        layout.descriptors[i] == DescriptorKind::kUniform ? limits.minUniformBufferOffsetAlignment
                                                          : limits.minStorageBufferOffsetAlignment);
  }
  if (workgroup.size_from_launch || workgroup.dynamic_element_bytes > 0) {
    return std::make_unique<LaunchShapedKernel>(*this, index, std::move(info), constants,
                                                workgroup.dynamic_element_bytes);
  }
  return Build(index, std::move(info), constants);
}

absl::StatusOr<std::unique_ptr<Kernel>> Executable::Build(
    size_t index, KernelInfo info, std::span<const Constant> constants) const {
  const KernelLayout& layout = program_.layouts[index];
  const Module& module = program_.modules[layout.module];
  const EntryPoint& entry = module.entry_points()[layout.entry_point];
  std::vector<uint32_t> code = module.Edit(entry, layout.edits);
  if (context_.physical().workarounds.check_loops) {
    AddLoopCheck(code, entry.function, reinterpret_cast<uintptr_t>(&context_.loops_were_cut()));
  }

  PipelineSource source = {.code = code, .entry_point = entry.name.c_str(), .constants = constants};
  for (const DescriptorKind kind : layout.descriptors) {
    source.descriptors.push_back(kind == DescriptorKind::kUniform
                                     ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                     : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
  }
  VkDescriptorBufferInfo globals = {};
  if (layout.has_globals) {
    source.descriptors.push_back(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
    globals = {globals_->handle(), globals_->OffsetOf(globals_->address()), program_.global_bytes};
  }
  if (layout.by_address) {
    source.push_offset_bytes = kArgumentAddressOffset;
    source.push_size_bytes = sizeof(VkDeviceAddress);
  } else {
    source.push_size_bytes = static_cast<uint32_t>(driver::AlignUp(info.argument_bytes, 4));
  }

  HALYARD_ASSIGN_OR_RETURN(const Workgroup workgroup, MeasureWorkgroup(module, entry, constants));
  HALYARD_RETURN_IF_ERROR(CheckLimits(context_.physical().limits, source, workgroup));
  if (UsesSubgroups(module)) FixSubgroups(context_.physical(), workgroup, source);
  HALYARD_ASSIGN_OR_RETURN(Pipeline pipeline, Pipeline::Create(context_, source));
  return std::make_unique<Kernel>(std::move(info), std::move(pipeline), layout.by_address, globals);
}

absl::StatusOr<std::unique_ptr<driver::Buffer>> Executable::FindGlobal(size_t index) {
  return globals_->View(program_.global_offsets[index], unified_);
}

}  // namespace halyard::vulkan
