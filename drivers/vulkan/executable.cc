#include "drivers/vulkan/executable.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "drivers/vulkan/adapt.h"
#include "drivers/vulkan/load_guard.h"
#include "drivers/vulkan/loop_check.h"
#include "drivers/vulkan/requirements.h"
#include "drivers/vulkan/translated.h"
#include "drivers/vulkan/workgroup.h"
#include "halyard/driver/align.h"
#include "halyard/driver/errors.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"
#include "spirv_abi.h"

namespace halyard::vulkan {
namespace {

// A kernel whose workgroup size or shared memory size comes from the launch. Vulkan fixes both in
// the pipeline, so this class builds one pipeline for each shape.
class LaunchShapedKernel final : public driver::Kernel {
 public:
  LaunchShapedKernel(const Executable& executable, const Program::Entry& entry,
                     Reflection reflection, KernelOptions options)
      : executable_(executable),
        entry_(entry),
        reflection_(std::move(reflection)),
        options_(std::move(options)) {}

  const KernelInfo& info() const override { return reflection_.info; }

  absl::StatusOr<const driver::Kernel*> Prepare(const driver::WorkgroupShape& shape) override {
    const uint32_t bytes = std::max(shape.shared_memory_bytes, 1u);
    const uint32_t element_bytes = reflection_.workgroup.dynamic_element_bytes;
    const uint32_t length = element_bytes == 0 ? 1 : (bytes - 1) / element_bytes + 1;
    const Reserved reserved = {shape.size[0], shape.size[1], shape.size[2], length};

    const driver::MutexLock lock(mutex_);
    if (const auto found = built_.find(reserved); found != built_.end()) return found->second.get();
    KernelOptions options = options_;
    for (uint32_t i = 0; i < reserved.size(); ++i) {
      options.constants.push_back({kLaunchSizeId + i, reserved[i]});
    }
    HALYARD_ASSIGN_OR_RETURN(auto kernel, executable_.Build(entry_, reflection_, options));
    return (built_[reserved] = std::move(kernel)).get();
  }

 private:
  using Reserved = std::array<uint32_t, kSharedLengthId - kLaunchSizeId + 1>;

  const Executable& executable_;
  const Program::Entry entry_;
  const Reflection reflection_;
  const KernelOptions options_;
  driver::Mutex mutex_;
  absl::flat_hash_map<Reserved, std::unique_ptr<vulkan::Kernel>> built_ ABSL_GUARDED_BY(mutex_);
};

// Checks the device's limits, since exceeding one is undefined behaviour and not a vendor's error.
absl::Status CheckLimits(const VkPhysicalDeviceLimits& limits, const PipelineSource& source,
                         const Workgroup& workgroup, uint64_t reserved_shared_bytes) {
  const auto length = std::ranges::find(source.constants, kSharedLengthId, &Constant::id);
  const uint64_t dynamic_bytes =
      length == source.constants.end() ? 0 : length->value.bits() * workgroup.dynamic_element_bytes;
  const uint64_t uniforms = std::ranges::count(source.descriptors, true, &Descriptor::is_uniform);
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
      {"bytes of shared memory", workgroup.shared_bytes + dynamic_bytes + reserved_shared_bytes,
       limits.maxComputeSharedMemorySize},
      {"bytes of push constants", source.push_offset_bytes + source.push_size_bytes,
       limits.maxPushConstantsSize},
      {"storage buffers", source.descriptors.size() - uniforms,
       std::min(limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers)},
      {"uniform buffers", uniforms,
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

// Gives the pipeline subgroups of `required` lanes. If that is 0, they have
// `DeviceInfo::subgroup_size` lanes where Vulkan can ask for that. Otherwise Intel's drivers may
// run 8 or 16 of the 32 lanes that they report, and SPIR-V 1.6 lets any vendor choose.
absl::Status FixSubgroups(const PhysicalDevice& device, const Workgroup& workgroup,
                          uint32_t required, const MatrixNeeds& matrices, PipelineSource& source) {
  const uint32_t lanes = required != 0 ? required : device.info.subgroup_size;
  const auto [x, y, z] = workgroup.size;
  if (matrices.full_subgroups && x % lanes != 0) {
    return absl::UnimplementedError(
        absl::StrCat("cooperative matrices need a workgroup whose x is a multiple of the subgroup "
                     "size, but these are ",
                     x, " and ", lanes, "; see KernelOptions::subgroup_size"));
  }
  const uint64_t most_invocations = uint64_t{lanes} * device.max_fixed_subgroups;
  if (uint64_t{x} * y * z <= most_invocations) {
    source.subgroup_size = lanes;
    source.full_subgroups = x % lanes == 0;
  } else if (const Features& has = device.info.features;
             required != 0 && has.min_subgroup_size != has.max_subgroup_size) {
    return absl::OutOfRangeError(absl::StrCat("a workgroup with subgroups of ", lanes,
                                              " has at most ", most_invocations, " invocations"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Executable::Load(const Context& context,
                                                             const driver::Variant& variant,
                                                             bool unified) {
  const PhysicalDevice& device = context.physical();
  const DeviceFeatures& features = device.features;
  const Program::Target target = {
      .keeps_printf = features.api_version() >= VK_API_VERSION_1_3 ||
                      features.Has(VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME),
      .level = LevelOf(device.info.features),
      .features = &features};
  HALYARD_ASSIGN_OR_RETURN(Program program, Program::Open(variant, target));
  const uint64_t global_bytes = program.globals().size_bytes();
  const uint64_t limit = device.limits.maxStorageBufferRange;
  if (global_bytes > limit) {
    return absl::OutOfRangeError(absl::StrCat("the executable's globals take ", global_bytes,
                                              " bytes; the device's limit is ", limit));
  }
  auto executable = std::make_unique<Executable>(context, std::move(program), unified);
  if (global_bytes > 0) {
    // The host initializes the globals, because only the core may submit to the queues.
    HALYARD_ASSIGN_OR_RETURN(executable->globals_,
                             Buffer::Allocate(context, global_bytes, Placement::kShared));
    const Buffer& globals = *executable->globals_;
    std::memset(globals.data(), 0, global_bytes);
    executable->program_.initial_data().Write(globals.data(), globals.address());
  }
  return executable;
}

absl::StatusOr<std::unique_ptr<driver::Kernel>> Executable::CreateKernel(
    size_t index, const KernelOptions& given) {
  HALYARD_ASSIGN_OR_RETURN(const Program::Entry found, program_.Load(index));
  const auto& [module, entry, is_translated] = found;
  const PhysicalDevice& device = context_.physical();
  KernelOptions options = given;
  if (is_translated) {
    std::ranges::copy(TileConstants(device.info.features), std::back_inserter(options.constants));
    options.constants.push_back(
        {spirv_abi::kRowSubgroupsId, uint32_t{device.workarounds.row_subgroups}});
  }
  HALYARD_RETURN_IF_ERROR(InKernel(CheckSupport(device.features, module), entry.name));
  HALYARD_ASSIGN_OR_RETURN(Reflection reflection,
                           Reflect(module, entry, program_.globals(), options,
                                   TypeSizes(module, entry, options.constants)));
  if (reflection.takes_data_address && program_.initial_data().empty()) {
    return InKernel(driver::Invalid("its variables are in another module of its bundle"),
                    entry.name);
  }
  for (size_t i = 0; i + (reflection.has_globals ? 1 : 0) < reflection.descriptors.size(); ++i) {
    reflection.info.parameters[i].buffer_alignment_bytes = static_cast<uint32_t>(
        reflection.descriptors[i].is_uniform ? device.limits.minUniformBufferOffsetAlignment
                                             : device.limits.minStorageBufferOffsetAlignment);
  }
  if (reflection.workgroup.size_from_launch || reflection.workgroup.dynamic_element_bytes > 0) {
    return std::make_unique<LaunchShapedKernel>(*this, found, std::move(reflection), options);
  }
  return Build(found, reflection, options);
}

absl::StatusOr<std::unique_ptr<Kernel>> Executable::Build(const Program::Entry& found,
                                                          const Reflection& reflection,
                                                          const KernelOptions& options) const {
  const auto& [module, entry, is_translated] = found;
  const PhysicalDevice& device = context_.physical();
  const TypeSizes sizes(module, entry, options.constants);
  const Workgroup workgroup = MeasureWorkgroup(module, entry, sizes);
  if (workgroup.fault != nullptr) {
    return driver::Invalid("kernel '", driver::Printable(entry.name), "' ", workgroup.fault);
  }
  std::vector<uint32_t> code = module.Edit(entry, reflection.edits);
  if (is_translated) AdaptTranslated(code, module, device);
  if (device.workarounds.guard_loads) {
    GuardUniformLoads(code, workgroup.size[0], reflection.edits.constant_block);
  }
  if (device.workarounds.check_loops) {
    AddLoopCheck(code, entry.function, &context_.loops_were_cut());
  }

  PipelineSource source = {.code = code,
                           .entry_point = entry.name.c_str(),
                           .constants = options.constants,
                           .descriptors = reflection.descriptors};
  if (reflection.by_address) {
    source.push_offset_bytes = reflection.takes_data_address ? spirv_abi::kDataAddressOffset
                                                             : spirv_abi::kArgumentAddressOffset;
    source.push_size_bytes = (reflection.takes_data_address ? 2 : 1) * sizeof(VkDeviceAddress);
  } else {
    source.push_size_bytes =
        static_cast<uint32_t>(driver::AlignUp(reflection.info.argument_bytes, 4));
  }
  const auto [x, y, z] = workgroup.size;
  const absl::StatusOr<MatrixNeeds> matrices =
      device.matrices.Check(module, entry, sizes.constants(), uint64_t{x} * y * z);
  HALYARD_RETURN_IF_ERROR(InKernel(matrices.status(), entry.name));
  HALYARD_RETURN_IF_ERROR(
      CheckLimits(device.limits, source, workgroup, matrices->reserved_shared_bytes));
  if (options.subgroup_size != 0 || matrices->full_subgroups || UsesSubgroups(module)) {
    HALYARD_RETURN_IF_ERROR(InKernel(
        FixSubgroups(device, workgroup, options.subgroup_size, *matrices, source), entry.name));
  }
  HALYARD_ASSIGN_OR_RETURN(Pipeline pipeline, Pipeline::Create(context_, source));

  VkDescriptorBufferInfo globals = {};
  if (reflection.has_globals) {
    globals = {globals_->handle(), globals_->OffsetOf(globals_->address()),
               program_.globals().size_bytes()};
  }
  return std::make_unique<Kernel>(reflection.info, std::move(pipeline), reflection.by_address,
                                  globals, reflection.takes_data_address ? globals_->address() : 0);
}

absl::StatusOr<std::unique_ptr<driver::Buffer>> Executable::FindGlobal(size_t index) {
  return globals_->View(program_.globals().offset_bytes(index), unified_);
}

}  // namespace halyard::vulkan
