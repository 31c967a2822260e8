// What the host passes to the kernels in portable.cc. request.glsl has the same.

#ifndef CTS_CASES_ASYNC_COPY_KERNELS_REQUEST_H_
#define CTS_CASES_ASYNC_COPY_KERNELS_REQUEST_H_

#include <cstdint>

namespace halyard::cts {

// A tile of rank 2 uses the first two of each.
struct CopyRequest {
  uint32_t extent[3] = {};
  uint32_t strides[3] = {};
  uint32_t origin[3] = {};
};

// How the kernel `read_first_stage` waits. Only the first is right.
enum class Waiting : uint32_t { kForTheStage, kOnlyAtABarrier, kForTooFewStages };

}  // namespace halyard::cts

#endif  // CTS_CASES_ASYNC_COPY_KERNELS_REQUEST_H_
