// The properties of a device that are known before it is opened.

#ifndef HALYARD_DRIVERS_VULKAN_PHYSICAL_DEVICE_H_
#define HALYARD_DRIVERS_VULKAN_PHYSICAL_DEVICE_H_

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "drivers/vulkan/device_features.h"
#include "drivers/vulkan/library.h"
#include "drivers/vulkan/matrices.h"
#include "halyard/device_info.h"

namespace halyard::vulkan {

// Each queue takes time to open and needs a watcher thread.
inline constexpr uint32_t kMaxQueues = 4;

// The usage flags of every buffer that the driver creates.
inline constexpr VkBufferUsageFlags kBufferUsage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
    VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
    VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

inline constexpr auto kHostAllocation = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

// The kinds of queue family that the driver uses.
enum class Family : uint8_t { kCompute, kCopy };

// Deviations from the specification that a vendor's driver needs. The table in physical_device.cc
// has the reasons.
struct Workarounds {
  // Longer fills and copies are split. A multiple of 4.
  uint64_t max_transfer_bytes = ~uint64_t{3};
  // A fill that starts between two multiples of this is split at the second. A multiple of 4.
  uint64_t fill_alignment_bytes = 4;
  // A list is cut into jobs of at most this much work (see work.h), or not at all if it is 0. A
  // multiple of 1 MiB.
  uint64_t max_job_work = 0;
  bool never_spin = false;
  // Work counts as complete only once a wait for it has succeeded.
  bool confirm_progress = false;
  // The process makes one instance, and never destroys it.
  bool share_instance = false;
  // Each kernel with a loop writes a flag in host memory if its loops were cut short.
  bool check_loops = false;
  // The values that leave the loops of translated kernels go through a branch.
  bool pin_loop_exits = false;
  // Translated kernels lose their fences and their subgroups' barriers.
  bool drop_fences = false;
  // Loads from uniform addresses are kept harmless while no lane is active.
  bool guard_loads = false;
  // Translated kernels number their subgroups themselves, with new ones for each row along x.
  bool row_subgroups = false;
};

struct PhysicalDevice {
  // Returns Unavailable, with the device's name and the reason, if this driver cannot use it.
  static absl::StatusOr<PhysicalDevice> Describe(const Symbols& vk, VkPhysicalDevice handle);

  // Vulkan fixes priorities when the device is created, so the last two queues are set aside for
  // low and high priority.
  QueuePriority PriorityOf(uint32_t queue) const {
    if (queue + 1 == queue_count && queue >= 2) return QueuePriority::kHigh;
    return queue + 2 == queue_count && queue >= kMaxQueues ? QueuePriority::kLow
                                                           : QueuePriority::kNormal;
  }

  // Returns the free bytes of the heap that `info.memory_bytes` measures, if the device tells.
  std::optional<uint64_t> FreeBytes(const Symbols& vk) const;

  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info = {};
  VkPhysicalDeviceLimits limits = {};
  VkPhysicalDeviceMemoryProperties memory = {};
  DeviceFeatures features = {};
  MatrixSupport matrices = {};
  Workarounds workarounds = {};
  // The compute family, which takes every command. All timestamps are written there.
  uint32_t queue_family = 0;
  uint32_t queue_count = 0;     // The number created. At most `kMaxQueues` are used.
  uint32_t timestamp_bits = 0;  // 0, or from 36 to 64.
  // The transfer-only family, and the number of queues created in it: 0 if there is none.
  uint32_t copy_family = 0;
  uint32_t copy_queue_count = 0;
  // The most subgroups that a workgroup with a required subgroup size may have; 0 if unsupported.
  uint32_t max_fixed_subgroups = 0;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_PHYSICAL_DEVICE_H_
