#include "drivers/vulkan/jobs.h"

#include "halyard/status_macros.h"

namespace halyard::vulkan {

absl::Status Jobs::Begin(VkCommandBufferUsageFlags usage) {
  usage_ = usage;
  return BeginNext();
}

absl::Status Jobs::Cut() {
  HALYARD_RETURN_IF_ERROR(End());
  return BeginNext();
}

absl::Status Jobs::End() {
  return Check(context_.vk().vkEndCommandBuffer(last()), "vkEndCommandBuffer");
}

void Jobs::Clear() {
  // The results are ignored: if a reset fails, so does the next use.
  for (const VkCommandBuffer handle : handles()) context_.vk().vkResetCommandBuffer(handle, 0);
  count_ = 0;
}

absl::Status Jobs::BeginNext() {
  const Symbols& vk = context_.vk();
  if (count_ == handles_.size()) {
    const VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool_,
        .commandBufferCount = 1};
    VkCommandBuffer handle = VK_NULL_HANDLE;
    HALYARD_RETURN_IF_ERROR(Check(vk.vkAllocateCommandBuffers(context_.device(), &info, &handle),
                                  "vkAllocateCommandBuffers"));
    handles_.push_back(handle);
  }
  ++count_;
  const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = usage_};
  return Check(vk.vkBeginCommandBuffer(last(), &info), "vkBeginCommandBuffer");
}

}  // namespace halyard::vulkan
