// Chooses among a device's memory types.

#ifndef HALYARD_DRIVERS_VULKAN_MEMORY_TYPES_H_
#define HALYARD_DRIVERS_VULKAN_MEMORY_TYPES_H_

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <vector>

namespace halyard::vulkan {

enum class Placement : uint8_t {
  kDevice,   // Local to the device, and not mapped.
  kUnified,  // Local to the device, and mapped if the host reads it at full speed.
  kHost,     // Mapped, and cached by the host where that is possible.
  kShared,   // Mapped for the host to write, and device-local while that heap has space.
};

struct MemoryType {
  uint32_t index = 0;
  bool is_mapped = false;  // True if the placement needs a mapping. The mapping is coherent.
  bool is_cached = false;  // True if the host caches the memory.
};

// Returns the memory types to try, in order, until an allocation succeeds.
std::vector<MemoryType> ChooseTypes(const VkPhysicalDeviceMemoryProperties& memory,
                                    const VkMemoryRequirements& needs, Placement placement);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_MEMORY_TYPES_H_
