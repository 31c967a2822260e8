// The Vulkan loader, an instance of it, and its errors.

#ifndef HALYARD_DRIVERS_VULKAN_LIBRARY_H_
#define HALYARD_DRIVERS_VULKAN_LIBRARY_H_

#include <vulkan/vulkan_core.h>

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/common/fork.h"

// Every function that the driver calls. Device functions are loaded straight from the vendor, which
// saves the loader's indirection.
#define HALYARD_VULKAN_SYMBOLS(INSTANCE, OPTIONAL, DEVICE) \
  INSTANCE(vkDestroyInstance)                              \
  INSTANCE(vkCreateDevice)                                 \
  INSTANCE(vkEnumerateDeviceExtensionProperties)           \
  INSTANCE(vkEnumeratePhysicalDevices)                     \
  INSTANCE(vkGetDeviceProcAddr)                            \
  INSTANCE(vkGetPhysicalDeviceExternalBufferProperties)    \
  INSTANCE(vkGetPhysicalDeviceFeatures2)                   \
  INSTANCE(vkGetPhysicalDeviceMemoryProperties)            \
  INSTANCE(vkGetPhysicalDeviceMemoryProperties2)           \
  INSTANCE(vkGetPhysicalDeviceProperties)                  \
  INSTANCE(vkGetPhysicalDeviceProperties2)                 \
  INSTANCE(vkGetPhysicalDeviceQueueFamilyProperties)       \
  OPTIONAL(vkGetMemoryHostPointerPropertiesEXT)            \
  DEVICE(vkDestroyDevice)                                  \
  DEVICE(vkAllocateCommandBuffers)                         \
  DEVICE(vkAllocateDescriptorSets)                         \
  DEVICE(vkAllocateMemory)                                 \
  DEVICE(vkBeginCommandBuffer)                             \
  DEVICE(vkBindBufferMemory)                               \
  DEVICE(vkCmdBindDescriptorSets)                          \
  DEVICE(vkCmdBindPipeline)                                \
  DEVICE(vkCmdCopyBuffer)                                  \
  DEVICE(vkCmdCopyQueryPoolResults)                        \
  DEVICE(vkCmdDispatch)                                    \
  DEVICE(vkCmdDispatchIndirect)                            \
  DEVICE(vkCmdFillBuffer)                                  \
  DEVICE(vkCmdPipelineBarrier)                             \
  DEVICE(vkCmdPushConstants)                               \
  DEVICE(vkCmdResetQueryPool)                              \
  DEVICE(vkCmdWriteTimestamp)                              \
  DEVICE(vkCreateBuffer)                                   \
  DEVICE(vkCreateCommandPool)                              \
  DEVICE(vkCreateComputePipelines)                         \
  DEVICE(vkCreateDescriptorPool)                           \
  DEVICE(vkCreateDescriptorSetLayout)                      \
  DEVICE(vkCreatePipelineLayout)                           \
  DEVICE(vkCreateQueryPool)                                \
  DEVICE(vkCreateSemaphore)                                \
  DEVICE(vkCreateShaderModule)                             \
  DEVICE(vkDestroyBuffer)                                  \
  DEVICE(vkDestroyCommandPool)                             \
  DEVICE(vkDestroyDescriptorPool)                          \
  DEVICE(vkDestroyDescriptorSetLayout)                     \
  DEVICE(vkDestroyPipeline)                                \
  DEVICE(vkDestroyPipelineLayout)                          \
  DEVICE(vkDestroyQueryPool)                               \
  DEVICE(vkDestroySemaphore)                               \
  DEVICE(vkDestroyShaderModule)                            \
  DEVICE(vkDeviceWaitIdle)                                 \
  DEVICE(vkEndCommandBuffer)                               \
  DEVICE(vkFreeMemory)                                     \
  DEVICE(vkGetBufferDeviceAddress)                         \
  DEVICE(vkGetBufferMemoryRequirements)                    \
  DEVICE(vkGetDeviceQueue)                                 \
  DEVICE(vkGetSemaphoreCounterValue)                       \
  DEVICE(vkMapMemory)                                      \
  DEVICE(vkQueueSubmit)                                    \
  DEVICE(vkQueueWaitIdle)                                  \
  DEVICE(vkResetCommandBuffer)                             \
  DEVICE(vkResetDescriptorPool)                            \
  DEVICE(vkUpdateDescriptorSets)                           \
  DEVICE(vkWaitSemaphores)

namespace halyard::vulkan {

// The type of the functions that list cooperative matrices, which old headers lack.
using ListMatrices = VkResult(VKAPI_PTR*)(VkPhysicalDevice device, uint32_t* count, void* items);

struct Symbols {
  // These two are null if no device has them.
  ListMatrices list_matrices = nullptr;
  ListMatrices list_flexible_matrices = nullptr;
#define HALYARD_DECLARE(name) PFN_##name name = nullptr;
  HALYARD_VULKAN_SYMBOLS(HALYARD_DECLARE, HALYARD_DECLARE, HALYARD_DECLARE)
#undef HALYARD_DECLARE
};

// Converts a result other than VK_SUCCESS, from the function named `call`, to a status.
absl::Status Error(VkResult result, const char* call);

inline absl::Status Check(VkResult result, const char* call) {
  return result == VK_SUCCESS ? absl::OkStatus() : Error(result, call);
}

// Calls `list`, a Vulkan enumeration function, once for the count and again for the items.
template <typename T, typename List>
absl::StatusOr<std::vector<T>> ListAll(const char* call, List list) {
  uint32_t count = 0;
  if (const VkResult result = list(&count, nullptr); result < VK_SUCCESS) {
    return Error(result, call);
  }
  std::vector<T> items(count);
  // With an empty array, the second call would only count again.
  if (items.empty()) return items;
  if (const VkResult result = list(&count, items.data()); result < VK_SUCCESS) {
    return Error(result, call);
  }
  items.resize(count);
  return items;
}

class Library {
 public:
  // Returns Unavailable, with the reason, if there is no loader or the loader finds no driver.
  static absl::StatusOr<std::unique_ptr<Library>> Open();

  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  VkInstance instance() const { return instance_; }
  // The device functions in this table are null.
  const Symbols& vk() const { return vk_; }

  // Loads the functions of `device` into `vk`. After an error, those found so far are set.
  absl::Status LoadDeviceSymbols(VkDevice device, Symbols& vk) const;

  // Leaks the instance, for when its vendors can no longer be called.
  void Abandon() { owns_instance_ = false; }
  // Keeps the instance alive permanently, for every later `Library` in the process to use.
  void Share();
  // Lets a forked child create its own instance. Call it only if all devices are software: with a
  // GPU, the child would share the parent's connection to the kernel's driver.
  void AllowForkedChildren() { user_.reset(); }

 private:
  common::VendorUsers::User user_;
  VkInstance instance_ = VK_NULL_HANDLE;
  bool owns_instance_ = false;
  Symbols vk_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_LIBRARY_H_
