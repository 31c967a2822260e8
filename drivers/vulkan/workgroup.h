// A kernel's workgroup size and shared memory, which may depend on its constants.

#ifndef HALYARD_DRIVERS_VULKAN_WORKGROUP_H_
#define HALYARD_DRIVERS_VULKAN_WORKGROUP_H_

#include <array>
#include <cstdint>

#include "drivers/vulkan/module.h"
#include "drivers/vulkan/type_sizes.h"
#include "spirv_abi.h"

namespace halyard::vulkan {

using spirv_abi::kLaunchSizeId;
using spirv_abi::kSharedLengthId;

// Returns true for the constants that the driver sets.
constexpr bool IsReservedConstant(uint32_t id) {
  return (id >= kLaunchSizeId && id <= kSharedLengthId) || id == spirv_abi::kRowSubgroupsId ||
         id - spirv_abi::kTileSizeId < spirv_abi::kTileSizeCount;
}

struct Workgroup {
  std::array<uint32_t, 3> size = {};
  bool size_from_launch = false;
  // The static shared memory in std430 layout, which no device may exceed. It excludes the dynamic
  // array, and saturates at UINT32_MAX.
  uint32_t shared_bytes = 0;
  bool has_unknown_shared_memory = false;
  // The stride of the dynamic array; 0 if there is none.
  uint32_t dynamic_element_bytes = 0;
  bool is_settable = false;  // Specialization constants can change the size or the shared memory.
  // Why no pipeline can be built with these constants, or null.
  const char* fault = nullptr;
};

Workgroup MeasureWorkgroup(const Module& module, const EntryPoint& entry, const TypeSizes& sizes);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_WORKGROUP_H_
