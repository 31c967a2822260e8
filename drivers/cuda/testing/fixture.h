// What the cuda driver's tests share. They run under `halyard-sim cuda`.

#ifndef HALYARD_DRIVERS_CUDA_TESTING_FIXTURE_H_
#define HALYARD_DRIVERS_CUDA_TESTING_FIXTURE_H_

#include <dlfcn.h>

#include <cstdint>
#include <map>
#include <string>

// IWYU pragma: begin_exports
#include "absl/functional/function_ref.h"
#include "cts/sim/cuda/control.h"
#include "cts/support/fixture.h"
#include "gmock/gmock.h"
// IWYU pragma: end_exports

// These tests are written as the suite's cases are, and so stand in its namespace.
namespace halyard::cts {

const sim::cuda::Control& Simulator();

// A function of the driver API, as another library in the process would call it.
template <typename Function>
Function CudaFunction(const char* symbol) {
  return reinterpret_cast<Function>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol));
}

using CallCounts = std::map<std::string, uint64_t>;

// The calls that `body` causes, without those that only poll, sleep or switch contexts.
CallCounts CountCalls(absl::FunctionRef<void()> body);

// Runs `body` in a process of its own, since the stand-in reads its variables only once. That
// process runs the test from its start, so this must be the test's first use of CUDA.
void InFreshProcess(const std::map<std::string, std::string>& variables,
                    absl::FunctionRef<void()> body);

// The cuda driver's entry in `ListDevices()`.
DriverInfo ListCuda();

// Expects the right result from a dispatch, a fill and a replay.
void ExpectWorks(const Device& device);

// Keeps the first card from starting any work.
class Pause {
 public:
  Pause() { Simulator().pause(0, true); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { Simulator().pause(0, false); }
};

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_CUDA_TESTING_FIXTURE_H_
