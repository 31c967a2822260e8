// The workload on Halyard's public APIs.

#ifndef HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_
#define HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "tools/bench/runner.h"

namespace halyard::bench {

enum class KernelForm : uint8_t {
  kPortable,  // Written with Halyard's kernel headers.
  kViews,     // The same, recorded with an array of `ArgumentView` in place of a braced list.
  kStock,     // The Vulkan baseline's own SPIR-V, whose arguments are push constants.
};

absl::StatusOr<std::unique_ptr<Runner>> OpenHalyard(const Device& device,
                                                    KernelForm form = KernelForm::kPortable);

// Through the C API. libhalyard.so has its own copy of the library, and so opens its own device.
absl::StatusOr<std::unique_ptr<Runner>> OpenHalyardC(const std::string& uri);

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_
