// What copies in streams and copy nodes share.

#ifndef HALYARD_TOOLS_SIM_CUDA_API_TRANSFER_H_
#define HALYARD_TOOLS_SIM_CUDA_API_TRANSFER_H_

#include <cuda.h>

#include <cstdint>

#include "tools/sim/cuda/api/call.h"
#include "tools/sim/cuda/driver/work.h"

namespace halyard::sim::cuda {

// Checks a copy between allocations that CUDA knows.
Copy MakeCopy(const Call& call, CUdeviceptr to, CUdeviceptr from, uint64_t size);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_API_TRANSFER_H_
