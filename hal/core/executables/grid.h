// Checks the sizes of a dispatch against a device's limits. It is inline to keep recording fast.

#ifndef HAL_CORE_EXECUTABLES_GRID_H_
#define HAL_CORE_EXECUTABLES_GRID_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "hal/core/base/errors.h"
#include "halyard/device_info.h"
#include "halyard/launch.h"
#include "halyard/status_macros.h"

namespace halyard::internal {

using Counts = std::array<uint32_t, 3>;

inline constexpr const char* kAxisNames[] = {"x", "y", "z"};

[[gnu::noinline]] inline std::string Dimensions(Counts counts) {
  return absl::StrCat(counts[0], "x", counts[1], "x", counts[2]);
}

inline Extent ExtentOf(const Counts& counts) { return {counts[0], counts[1], counts[2]}; }

inline absl::Status Narrow(const Extent& extent, int64_t lowest, const Counts& limits,
                           const char* what, Counts& counts) {
  const int64_t values[] = {extent.x.value(), extent.y.value(), extent.z.value()};
#pragma GCC unroll 3
  for (size_t axis = 0; axis < 3; ++axis) {
    if (values[axis] < lowest || values[axis] > limits[axis]) {
      // Unary plus makes copies, since references would keep the values out of registers.
      return OutOfRange(what, " is ", +values[axis], " along ", kAxisNames[axis], ", outside ",
                        +lowest, " to the limit of ", limits[axis]);
    }
    counts[axis] = static_cast<uint32_t>(values[axis]);
  }
  return absl::OkStatus();
}

inline absl::Status ReadWorkgroupSize(const Extent& given, const Limits& limits, Counts& size) {
  HALYARD_RETURN_IF_ERROR(Narrow(given, 1, limits.max_workgroup_size, "workgroup_size", size));
  if (uint64_t{size[0]} * size[1] * size[2] > limits.max_workgroup_invocations) {
    return OutOfRange("a workgroup of ", Dimensions(size), " is over the limit of ",
                      limits.max_workgroup_invocations, " invocations");
  }
  return absl::OkStatus();
}

inline absl::Status ReadWorkgroups(const Extent& given, const Counts& size, const Limits& limits,
                                   Counts& workgroups) {
  HALYARD_RETURN_IF_ERROR(Narrow(given, 0, limits.max_workgroups, "workgroups", workgroups));
#pragma GCC unroll 3
  for (size_t axis = 0; axis < 3; ++axis) {
    if (uint64_t{workgroups[axis]} * size[axis] <= limits.max_grid_size[axis]) continue;
    // Unary plus makes copies, so that the message takes no address of the caller's counts.
    return OutOfRange(+workgroups[axis], " workgroups of ", +size[axis], " along ",
                      kAxisNames[axis], " are over the limit max_grid_size, ",
                      limits.max_grid_size[axis]);
  }
  return absl::OkStatus();
}

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_GRID_H_
