// The kernels that each vendor supplies, for what its own commands cannot do. Every parameter has
// eight bytes, and any one-dimensional grid of `kBuiltinWorkgroupSize` does the whole job.
//
//   halyard_fill(to, pattern, size)     Gives address `a` byte `a % 8` of the pattern.
//   halyard_copy(to, from, size, unit)  `unit` is 16, 4 or 1, and divides `to - from`.
//   halyard_timestamp(to)               Writes the device's clock.
//
// The arguments lie side by side, so a kernel may take them as one struct, and leave out `unit`.

#ifndef HALYARD_DRIVERS_COMMON_BUILTINS_H_
#define HALYARD_DRIVERS_COMMON_BUILTINS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "drivers/common/vendor.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

inline constexpr uint32_t kBuiltinWorkgroupSize = 256;
inline constexpr uint64_t kWidestUnitBytes = 16;

template <typename Vendor>
struct Builtins {
  // Needs a scope. They are all found now, since loading a function may wait for the whole device.
  static absl::StatusOr<Builtins> Load(const Vendor& vendor, uint32_t compute_units) {
    constexpr uint32_t kWorkgroupsPerComputeUnit = 32;
    Builtins builtins;
    builtins.max_workgroups = compute_units * kWorkgroupsPerComputeUnit;
    HALYARD_ASSIGN_OR_RETURN(builtins.module, vendor.LoadBuiltins());
    const auto module = builtins.module.get();
    HALYARD_ASSIGN_OR_RETURN(builtins.fill, vendor.FindFunction(module, "halyard_fill"));
    HALYARD_ASSIGN_OR_RETURN(builtins.copy, vendor.FindFunction(module, "halyard_copy"));
    HALYARD_ASSIGN_OR_RETURN(builtins.timestamp, vendor.FindFunction(module, "halyard_timestamp"));
    return builtins;
  }

  Owned<Vendor, typename Vendor::Module> module;
  typename Vendor::Function fill = nullptr;
  typename Vendor::Function copy = nullptr;
  typename Vendor::Function timestamp = nullptr;
  uint32_t max_workgroups = 1;  // Enough to keep the device busy.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_BUILTINS_H_
