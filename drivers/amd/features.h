// What kernels may use on each AMD GPU.

#ifndef HALYARD_DRIVERS_AMD_FEATURES_H_
#define HALYARD_DRIVERS_AMD_FEATURES_H_

#include <span>
#include <string>

#include "halyard/device_info.h"

namespace halyard::amd {

// Returns `DeviceInfo::features` for a GPU with these `DeviceInfo::targets`. An unknown processor
// gets only what all have, and the core gives it the one wave size that its runtime reports.
Features FeaturesOf(std::span<const std::string> targets);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_FEATURES_H_
