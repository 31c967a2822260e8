// Reads the workgroup sizes that SPIR-V modules declare, for a device that runs another variant of
// their bundle. The driver's own reader cannot be used: a build may lack it, and it validates each
// module first, which is slow and rejects modules that are newer than its tools.

#ifndef HALYARD_DRIVERS_VULKAN_SPIRV_SIZES_H_
#define HALYARD_DRIVERS_VULKAN_SPIRV_SIZES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "halyard/reflection.h"

namespace halyard::vulkan {

inline constexpr uint32_t kSpirvMagic = 0x07230203;

// Returns each compute kernel, with only its name and `workgroup_size` set. Specialization
// constants have their defaults. The modules may be damaged in any way.
std::vector<KernelInfo> ReadSpirvSizes(std::span<const std::span<const std::byte>> modules);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_SPIRV_SIZES_H_
