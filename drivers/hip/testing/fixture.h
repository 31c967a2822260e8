// What the hip driver's tests share. They run on the real HIP under `halyard-sim amd --gpus 2`.

#ifndef HALYARD_DRIVERS_HIP_TESTING_FIXTURE_H_
#define HALYARD_DRIVERS_HIP_TESTING_FIXTURE_H_

#include <string>

#include "drivers/common/shared_library.h"

// IWYU pragma: begin_exports
#include "drivers/hip/api.h"
#include "drivers/hip/testing/spy.h"
#include "drivers/stream/testing/fixture.h"
#include "tools/sim/amdgpu/control.h"
// IWYU pragma: end_exports

namespace halyard::cts {

const sim::amdgpu::Control& Simulator();

// For calling HIP as another library in the process would.
hip::Library Hip();

// One of the functions that the driver does not use.
template <typename Function>
Function HipFunction(const char* symbol) {
  Function function = nullptr;
  Must(Must(common::SharedLibrary::Open(hip::kSonames)).Require(symbol, function));
  return function;
}

#define HALYARD_HIP(name) ::halyard::cts::HipFunction<decltype(&(name))>(#name)

// The code object that the suite's kernels have for a target.
Data CodeFor(const std::string& target);

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_HIP_TESTING_FIXTURE_H_
