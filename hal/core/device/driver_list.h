// The drivers of the process: those of this build, and plugins.

#ifndef HAL_CORE_DEVICE_DRIVER_LIST_H_
#define HAL_CORE_DEVICE_DRIVER_LIST_H_

#include <vector>

#include "absl/status/status.h"
#include "halyard/driver/driver.h"
#include "halyard/registry.h"

namespace halyard::internal {

struct DriverList {
  // Built-in drivers come first. Entries last as long as the process.
  std::vector<const driver::DriverEntry*> entries;
  // The plugins in HALYARD_DRIVER_PATH that failed to load, each named by its path.
  std::vector<DriverInfo> refused;
};

// Returns Unavailable in a fully static program. Every driver needs `dlopen`, for a vendor's
// library or for kernels, and in such a program it loads a second C library, which crashes.
absl::Status CheckDynamicallyLinked();

// The first call loads the plugins of HALYARD_DRIVER_PATH.
DriverList ListDrivers();

}  // namespace halyard::internal

#endif  // HAL_CORE_DEVICE_DRIVER_LIST_H_
