// Checks a launch against its kernel and its device.

#ifndef HAL_CORE_EXECUTABLES_LAUNCH_SHAPE_H_
#define HAL_CORE_EXECUTABLES_LAUNCH_SHAPE_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/executables/executable_state.h"
#include "hal/core/executables/grid.h"
#include "halyard/driver/commands.h"
#include "halyard/launch.h"
#include "halyard/status_macros.h"

namespace halyard::internal {

// Checks the launch's workgroup size and shared memory, and sets `shape`. The kernel's default size
// was checked by `FindKernel`.
inline absl::Status ReadShape(const Launch& launch, const KernelInstance& instance,
                              const Limits& limits, driver::WorkgroupShape& shape) {
  const KernelInfo& kernel = *instance.info;
  if (const std::optional<Extent>& size = Access::value(launch.workgroup_size)) {
    HALYARD_RETURN_IF_ERROR(ReadWorkgroupSize(*size, limits, shape.size));
    // The sizes are compared one by one, since comparing the arrays would call memcmp.
    const std::optional<Counts>& own = kernel.workgroup_size;
    const auto [x, y, z] = shape.size;
    if (own && (x != (*own)[0] || y != (*own)[1] || z != (*own)[2])) {
      return Invalid("workgroup_size is ", Dimensions(shape.size), ", but the kernel declares ",
                     Dimensions(*own));
    }
  } else if (instance.default_size.ok()) {
    shape.size = *instance.default_size;
  } else {
    return instance.default_size.status();
  }

  const int64_t shared_bytes = launch.shared_memory_bytes.value();
  if (shared_bytes < 0 ||
      shared_bytes > int64_t{limits.max_shared_memory_bytes} - kernel.shared_memory_bytes) {
    return OutOfRange("shared_memory_bytes is ", shared_bytes, ", which with the kernel's own ",
                      kernel.shared_memory_bytes, " is outside 0 to the limit of ",
                      limits.max_shared_memory_bytes);
  }
  shape.shared_memory_bytes = static_cast<uint32_t>(shared_bytes);
  return absl::OkStatus();
}

// Whether the launch or the kernel has workgroups that work together.
inline bool HasCooperation(const Launch& launch, const KernelInfo& kernel) {
  return launch.cooperative || Access::value(launch.cluster_size) ||
         kernel.needs_cooperative_launch || kernel.cluster_size;
}

// Checks such a launch, and sets those two members of `command`, which has its shape and its
// counts.
absl::Status ReadCooperation(const Launch& launch, const KernelInstance& kernel,
                             driver::DispatchCommand& command);

absl::Status CheckWholeClusters(const Counts& workgroups, driver::ClusterSize cluster_size);

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_LAUNCH_SHAPE_H_
