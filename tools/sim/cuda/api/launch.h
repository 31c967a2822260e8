// What kernel launches and kernel nodes share.

#ifndef HALYARD_TOOLS_SIM_CUDA_API_LAUNCH_H_
#define HALYARD_TOOLS_SIM_CUDA_API_LAUNCH_H_

#include <cuda.h>

#include "tools/sim/cuda/api/call.h"
#include "tools/sim/cuda/driver/work.h"

namespace halyard::sim::cuda {

// Checks a launch against the limits and copies its arguments. Throws CUDA's error.
KernelRun MakeKernelRun(const Call& call, const CUDA_KERNEL_NODE_PARAMS& params);

// Sets an attribute that launches and nodes both have.
void SetAttribute(const Call& call, CUlaunchAttributeID id, const CUlaunchAttributeValue& value,
                  ptx::Launch& launch);

// Throws unless the attributes of `run` suit it, and the stand-in can execute it now.
void CheckRunnable(const Call& call, const KernelRun& run);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_API_LAUNCH_H_
