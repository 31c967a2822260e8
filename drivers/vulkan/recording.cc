#include "drivers/vulkan/recording.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "halyard/status_macros.h"

namespace halyard::vulkan {

absl::Status Recording::Record(const driver::CommandList& list, const driver::Bindings& bindings,
                               VkCommandBufferUsageFlags usage) {
  HALYARD_RETURN_IF_ERROR(Begin(ResourceNeeds::Of(list), usage));
  WriteArguments(list, bindings);
  HALYARD_RETURN_IF_ERROR(resources_.encoder.Encode(target_, list, bindings));
  return jobs_.End();
}

absl::Status Recording::RecordRebind(const Recording& running, const driver::CommandList& list,
                                     const driver::Bindings& bindings) {
  HALYARD_RETURN_IF_ERROR(Begin({.argument_bytes = list.arguments.size()},
                                VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
  WriteArguments(list, bindings);
  resources_.encoder.EncodeUpdate(target_, running.target_.arguments, list.arguments.size());
  return jobs_.End();
}

absl::Status Recording::RecordNative(absl::AnyInvocable<void(void* stream)>& native) {
  HALYARD_RETURN_IF_ERROR(Begin({}, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
  resources_.encoder.EncodeFullBarrier(target_);
  native(jobs_.last());
  resources_.encoder.EncodeFullBarrier(target_);
  return jobs_.End();
}

void Recording::WriteArguments(const driver::CommandList& list, const driver::Bindings& bindings) {
  // With g++ 12, ranges::copy would move a byte at a time.
  std::copy(list.arguments.begin(), list.arguments.end(), target_.arguments.data);
  Rebind(list, bindings);
}

void Recording::Rebind(const driver::CommandList& list, const driver::Bindings& bindings) {
  driver::ApplyPatches(list.patches, bindings, target_.arguments.data);
}

void Recording::Clear() {
  resources_.arguments.Give(std::exchange(target_.arguments, {}));
  if (jobs().empty()) return;
  jobs_.Clear();
  if (target_.descriptors != VK_NULL_HANDLE) {
    const Context& context = resources_.context;
    context.vk().vkResetDescriptorPool(context.device(), target_.descriptors, 0);
  }
}

absl::Status Recording::Begin(const ResourceNeeds& needs, VkCommandBufferUsageFlags usage) {
  Clear();
  HALYARD_RETURN_IF_ERROR(GrowPools(needs));
  if (needs.argument_bytes > 0) {
    HALYARD_ASSIGN_OR_RETURN(target_.arguments, resources_.arguments.Take(needs.argument_bytes));
  }
  return jobs_.Begin(usage);
}

absl::Status Recording::GrowPools(const ResourceNeeds& needs) {
  const Context& context = resources_.context;
  if (needs.descriptor_sets > capacity_.descriptor_sets ||
      needs.descriptors > capacity_.descriptors) {
    const uint32_t sets = std::max(std::bit_ceil(needs.descriptor_sets), capacity_.descriptor_sets);
    const uint32_t descriptors = std::max(std::bit_ceil(needs.descriptors), capacity_.descriptors);
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, descriptors},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, descriptors}};
    const VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = sets,
                                             .poolSizeCount = std::size(sizes),
                                             .pPoolSizes = sizes};
    HALYARD_ASSIGN_OR_RETURN(descriptors_, HALYARD_VULKAN_CREATE(context, DescriptorPool, info));
    target_.descriptors = descriptors_.get();
    capacity_.descriptor_sets = sets;
    capacity_.descriptors = descriptors;
  }
  if (needs.queries > capacity_.queries) {
    const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = std::bit_ceil(needs.queries)};
    HALYARD_ASSIGN_OR_RETURN(queries_, HALYARD_VULKAN_CREATE(context, QueryPool, info));
    target_.queries = queries_.get();
    capacity_.queries = info.queryCount;
  }
  return absl::OkStatus();
}

}  // namespace halyard::vulkan
