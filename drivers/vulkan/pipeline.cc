#include "drivers/vulkan/pipeline.h"

#include "halyard/driver/process.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

absl::Status CreateLayouts(const Context& context, const PipelineSource& source,
                           Pipeline& pipeline) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  bindings.reserve(source.descriptors.size());
  for (const Descriptor& descriptor : source.descriptors) {
    if (descriptor.element == 0) {
      bindings.push_back({.binding = descriptor.binding,
                          .descriptorType = TypeOf(descriptor),
                          .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT});
    }
    ++bindings.back().descriptorCount;
  }
  if (!bindings.empty()) {
    const VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = static_cast<uint32_t>(bindings.size()),
        .pBindings = bindings.data()};
    HALYARD_ASSIGN_OR_RETURN(pipeline.set_layout,
                             HALYARD_VULKAN_CREATE(context, DescriptorSetLayout, set));
  }
  const VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, source.push_offset_bytes,
                                    source.push_size_bytes};
  const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = bindings.empty() ? 0u : 1u,
                                             .pSetLayouts = &pipeline.set_layout.get(),
                                             .pushConstantRangeCount = push.size == 0 ? 0u : 1u,
                                             .pPushConstantRanges = &push};
  HALYARD_ASSIGN_OR_RETURN(pipeline.layout, HALYARD_VULKAN_CREATE(context, PipelineLayout, layout));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Pipeline> Pipeline::Create(const Context& context, const PipelineSource& source) {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context.Enter());
  const driver::DefaultFloatMode float_mode;
  const driver::ForkDelay fork_delay;
  Pipeline pipeline = {.descriptors = source.descriptors,
                       .push_size_bytes = source.push_size_bytes,
                       .serial = context.NextSerial()};
  HALYARD_RETURN_IF_ERROR(CreateLayouts(context, source, pipeline));
  const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = source.code.size_bytes(),
                                         .pCode = source.code.data()};
  HALYARD_ASSIGN_OR_RETURN(const Owned<VkShaderModule> module,
                           HALYARD_VULKAN_CREATE(context, ShaderModule, code));

  std::vector<VkSpecializationMapEntry> entries;
  std::vector<uint64_t> values;
  for (const Constant& constant : source.constants) {
    const auto offset = static_cast<uint32_t>(values.size() * sizeof(uint64_t));
    entries.push_back({constant.id, offset, constant.value.size_bytes()});
    values.push_back(constant.value.bits());
  }
  const VkSpecializationInfo constants = {static_cast<uint32_t>(entries.size()), entries.data(),
                                          values.size() * sizeof(uint64_t), values.data()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = source.subgroup_size};
  constexpr VkFlags kFullSubgroups = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = source.subgroup_size != 0 ? &subgroups : nullptr,
                .flags = source.full_subgroups ? kFullSubgroups : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = source.entry_point,
                .pSpecializationInfo = entries.empty() ? nullptr : &constants},
      .layout = pipeline.layout.get()};
  const Symbols& vk = context.vk();
  VkPipeline handle = VK_NULL_HANDLE;
  HALYARD_RETURN_IF_ERROR(Check(
      vk.vkCreateComputePipelines(context.device(), VK_NULL_HANDLE, 1, &info, nullptr, &handle),
      "vkCreateComputePipelines"));
  pipeline.handle = Owned<VkPipeline>(context, handle, vk.vkDestroyPipeline);
  return pipeline;
}

}  // namespace halyard::vulkan
