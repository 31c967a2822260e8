// What kernels may use on each NVIDIA GPU.

#ifndef HALYARD_DRIVERS_CUDA_FEATURES_H_
#define HALYARD_DRIVERS_CUDA_FEATURES_H_

#include <cstdint>

#include "halyard/device_info.h"

namespace halyard::cuda {

// Returns `DeviceInfo::features` for `architecture`, which is 86 for sm_86.
Features FeaturesOf(uint32_t architecture);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FEATURES_H_
