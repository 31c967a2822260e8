// Checks `KernelOptions`, and tells which calls of `FindKernel` ask for the same kernel.

#ifndef HAL_CORE_EXECUTABLES_KERNEL_OPTIONS_H_
#define HAL_CORE_EXECUTABLES_KERNEL_OPTIONS_H_

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/status/statusor.h"
#include "halyard/device_info.h"
#include "halyard/executable.h"

namespace halyard::internal {

struct KernelKey {
  // Returns InvalidArgument if a constant or an array length is given twice.
  static absl::StatusOr<KernelKey> Of(std::string_view name, const KernelOptions& options);

  friend auto operator<=>(const KernelKey&, const KernelKey&) = default;

  std::string name;
  bool ignore_unknown_constants = false;
  uint32_t subgroup_size = 0;
  bool awaits_earlier_work = false;
  bool skips_grid_sync = false;
  std::map<uint32_t, std::tuple<uint64_t, uint32_t, NumberKind>> constants = {};
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> array_lengths = {};
};

// Checks `options` against the kernel and the device, and returns them without the constants that
// are to be ignored.
absl::StatusOr<KernelOptions> CheckOptions(const KernelOptions& options, const KernelInfo& kernel,
                                           const DeviceInfo& device);

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_KERNEL_OPTIONS_H_
