// The workload on Halyard's public APIs.

#ifndef HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_
#define HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "tools/bench/runner.h"

namespace halyard::bench {

absl::StatusOr<std::unique_ptr<Runner>> OpenHalyard(const Device& device);

// Through the C API. libhalyard.so has its own copy of the library, and so opens its own device.
absl::StatusOr<std::unique_ptr<Runner>> OpenHalyardC(const std::string& uri);

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_
