// Lists the targets whose code a GPU can run.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_TARGETS_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_TARGETS_H_

#include <cstdint>
#include <string>
#include <vector>

namespace halyard::cuda {

// Returns `DeviceInfo::targets` for `architecture`, which is 86 for sm_86.
std::vector<std::string> TargetsOf(uint32_t architecture);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_TARGETS_H_
