// The workgroup sizes that SPIR-V modules declare, for a device that runs another variant of their
// bundle. The vulkan driver's reader cannot serve: a build may lack it, and it validates each
// module first, which is slow and refuses modules that are newer than its tools.

#ifndef HAL_SRC_EXECUTABLES_SPIRV_SIZES_H_
#define HAL_SRC_EXECUTABLES_SPIRV_SIZES_H_

#include <cstddef>
#include <span>
#include <vector>

#include "halyard/reflection.h"

namespace halyard::internal {

// Gives each compute kernel with its name and `workgroup_size` alone. Specialization constants have
// their defaults. The modules may be damaged in any way.
std::vector<KernelInfo> ReadSpirvSizes(std::span<const std::span<const std::byte>> modules);

}  // namespace halyard::internal

#endif  // HAL_SRC_EXECUTABLES_SPIRV_SIZES_H_
