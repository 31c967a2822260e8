// The attributes of a kernel's launch, which a stream and a graph take in the same form.

#ifndef HALYARD_DRIVERS_CUDA_LAUNCH_H_
#define HALYARD_DRIVERS_CUDA_LAUNCH_H_

#include <cuda.h>

#include "absl/container/inlined_vector.h"
#include "drivers/stream/vendor.h"

namespace halyard::cuda {

using LaunchAttributes = absl::InlinedVector<CUlaunchAttribute, 3>;

// Leaves out `overlaps`, which in a graph belongs to an edge.
LaunchAttributes AttributesOf(const stream::KernelLaunch<CUfunction>& launch);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_LAUNCH_H_
