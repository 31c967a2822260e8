// The vendors' own handles, for working beside their libraries. A field that a driver does not list
// is 0. None of them passes ownership.

#ifndef HALYARD_NATIVE_H_
#define HALYARD_NATIVE_H_

#include <cstdint>
#include <span>

namespace halyard {

struct NativeDevice {
  // cuda: the CUdevice. hip: the ordinal. amdgpu: the handle of the hsa_agent_t. vulkan: the
  // VkDevice.
  uint64_t device = 0;
  // cuda: the primary CUcontext. vulkan: the VkInstance.
  void* context = nullptr;
  // vulkan: the VkPhysicalDevice, and the family of the queues.
  void* physical_device = nullptr;
  uint32_t queue_family = 0;
};

struct NativeBuffer {
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  // vulkan: the VkBuffer, and where in it `address` lies.
  uint64_t handle = 0;
  uint64_t offset_bytes = 0;
};

// What the function of `Queue::Native` or `Recorder::Native` is given. It is valid until that
// returns.
struct NativeWork {
  // cuda, hip: the stream, whose context or device is current. vulkan: a VkCommandBuffer that is
  // being recorded. Null without `Capabilities::native_stream`.
  void* stream = nullptr;
  std::span<const NativeBuffer> buffers = {};  // One for each reference; all 0 for a null one.
};

struct NativeOptions {
  // States that the function only enqueues work, and the same each time that it is given the same
  // buffers. A driver may then capture one call's work into its graph, and not call it again.
  bool capturable = false;
};

}  // namespace halyard

#endif  // HALYARD_NATIVE_H_
