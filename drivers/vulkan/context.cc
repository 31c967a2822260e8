#include "drivers/vulkan/context.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "halyard/driver/process.h"

namespace halyard::vulkan {

absl::StatusOr<std::unique_ptr<Context>> Context::Open(Library& library, PhysicalDevice physical) {
  auto context = std::make_unique<Context>(library, std::move(physical));
  PhysicalDevice& device = context->physical_;
  std::vector<float> priorities;
  priorities.reserve(device.queue_count);
  for (uint32_t i = 0; i < device.queue_count; ++i) {
    priorities.push_back(0.5f * static_cast<float>(device.PriorityOf(i)));
  }
  const std::vector<float> copy_priorities(device.copy_queue_count, 0.5f);
  const VkDeviceQueueCreateInfo queues[] = {{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                             .queueFamilyIndex = device.queue_family,
                                             .queueCount = device.queue_count,
                                             .pQueuePriorities = priorities.data()},
                                            {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                             .queueFamilyIndex = device.copy_family,
                                             .queueCount = device.copy_queue_count,
                                             .pQueuePriorities = copy_priorities.data()}};
  const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = device.features.Chain(),
      .queueCreateInfoCount = device.copy_queue_count > 0 ? 2U : 1U,
      .pQueueCreateInfos = queues,
      .enabledExtensionCount = static_cast<uint32_t>(device.features.extensions().size()),
      .ppEnabledExtensionNames = device.features.extensions().data()};
  VkDevice handle = VK_NULL_HANDLE;
  const VkResult result = library.vk().vkCreateDevice(device.handle, &info, nullptr, &handle);
  if (result != VK_SUCCESS) {
    return absl::UnavailableError(Error(result, "vkCreateDevice").message());
  }
  context->device_ = handle;
  HALYARD_RETURN_IF_ERROR(library.LoadDeviceSymbols(handle, context->vk_));

  // The result is ignored, since a lost device is idle too.
  const auto drain = [wait = context->vk_.vkDeviceWaitIdle, handle] { wait(handle); };
  HALYARD_ASSIGN_OR_RETURN(context->gate_, common::ExitGate::Create(drain));
  return context;
}

Context::Context(Library& library, PhysicalDevice physical)
    : library_(library), physical_(std::move(physical)), vk_(library.vk()) {}

Context::~Context() {
  const bool is_shut = gate_ != nullptr && gate_->Enter() == nullptr;
  gate_.reset();
  if (is_shut) {
    library_.Abandon();
  } else if (vk_.vkDestroyDevice != nullptr) {
    const driver::ForkDelay fork_delay;
    vk_.vkDestroyDevice(device_, nullptr);
  }
}

absl::StatusOr<std::shared_ptr<const void>> Context::CountAllocation() const {
  const uint32_t limit = physical_.limits.maxMemoryAllocationCount;
  std::shared_ptr<const void> counted(this, [](const Context* self) { --self->allocations_; });
  if (++allocations_ <= limit) return counted;
  return absl::ResourceExhaustedError(
      absl::StrCat("all ", limit, " allocations and imports that the device allows are in use"));
}

absl::StatusOr<Context::Pass> Context::Enter() const {
  if (Pass pass = gate_->Enter()) return pass;
  return absl::DataLossError("Vulkan has shut down, because the process is exiting");
}

}  // namespace halyard::vulkan
