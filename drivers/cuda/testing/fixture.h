// What the cuda driver's tests share. They run under `halyard-sim cuda`.

#ifndef HALYARD_DRIVERS_CUDA_TESTING_FIXTURE_H_
#define HALYARD_DRIVERS_CUDA_TESTING_FIXTURE_H_

#include <cuda.h>
#include <dlfcn.h>

// IWYU pragma: begin_exports
#include "drivers/stream/testing/fixture.h"
#include "tools/sim/cuda/control.h"
// IWYU pragma: end_exports

namespace halyard::cts {

const sim::cuda::Control& Simulator();

// A function of the driver API, as another library in the process would call it.
template <typename Function>
Function CudaFunction(const char* symbol) {
  return reinterpret_cast<Function>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol));
}

// Makes a device's context current while it lives, as another library would.
class ForeignScope {
 public:
  explicit ForeignScope(const NativeDevice& device);
  ForeignScope(const ForeignScope&) = delete;
  ForeignScope& operator=(const ForeignScope&) = delete;
  ~ForeignScope();
};

// Runs `body` in a process of its own, with a queue on an sm_90 that `uri` opens.
void OnHopper(const char* uri, absl::FunctionRef<void(const Device&, const Queue&)> body);

// Gives the thread's mode, and leaves it the default one.
CUstreamCaptureMode CaptureMode();

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_CUDA_TESTING_FIXTURE_H_
