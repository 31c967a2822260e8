// The set-up code of the Vulkan baseline. Of this, only `Open` and `Allocate` are ever timed.

#ifndef HALYARD_TOOLS_BENCH_BASELINES_VULKAN_CONTEXT_H_
#define HALYARD_TOOLS_BENCH_BASELINES_VULKAN_CONTEXT_H_

#include <volk.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Calls a Vulkan function, and returns from the enclosing one unless it succeeds.
#define HALYARD_BENCH_VK(function, ...)                                            \
  do {                                                                             \
    if (const VkResult vk_result = function(__VA_ARGS__); vk_result != VK_SUCCESS) \
      return ::halyard::bench::VulkanError(#function, vk_result);                  \
  } while (false)

namespace halyard::bench {

absl::Status VulkanError(const char* function, VkResult result);

struct VulkanBuffer {
  VkBuffer handle = VK_NULL_HANDLE;
  VkDeviceAddress address = 0;
  uint32_t memory_type = 0;
  void* data = nullptr;  // Null unless it is host-visible.
};

// A device and a compute queue. It owns all that it creates. There is one at a time, as volk keeps
// the device's functions in globals.
class VulkanContext {
 public:
  VulkanContext() = default;
  VulkanContext(const VulkanContext&) = delete;
  VulkanContext& operator=(const VulkanContext&) = delete;
  ~VulkanContext();

  absl::Status Open(std::string_view uuid);

  VkDevice device() const { return device_; }
  VkQueue queue() const { return queue_; }
  bool is_software() const { return is_software_; }

  // The caller frees it.
  absl::StatusOr<VkDeviceMemory> Allocate(uint64_t size_bytes, uint32_t memory_type) const;

  // In device-local memory, if there is any with the `required` properties.
  absl::StatusOr<VulkanBuffer> CreateBuffer(uint64_t size_bytes, VkMemoryPropertyFlags required);
  absl::StatusOr<VkPipelineLayout> CreateLayout(uint32_t push_constant_bytes);
  absl::StatusOr<VkPipeline> CreatePipeline(VkPipelineLayout layout,
                                            std::span<const uint32_t> spirv);
  // From one pool, and each can be reset alone.
  absl::StatusOr<std::vector<VkCommandBuffer>> CreateCommandBuffers(uint32_t count);
  absl::StatusOr<VkSemaphore> CreateTimeline();

 private:
  absl::Status FindPhysicalDevice(std::string_view uuid);
  absl::Status CreateDevice();

  template <typename Handle>
  Handle Own(Handle handle, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) {
    destructors_.emplace_back([this, handle, destroy] { destroy(device_, handle, nullptr); });
    return handle;
  }

  VkInstance instance_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device_ = VK_NULL_HANDLE;
  bool is_software_ = false;
  uint32_t queue_family_ = 0;
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::vector<std::function<void()>> destructors_;
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_BASELINES_VULKAN_CONTEXT_H_
