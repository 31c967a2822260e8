// The workload on Halyard's public API.

#ifndef HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_
#define HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "tools/bench/runner.h"

namespace halyard::bench {

absl::StatusOr<std::unique_ptr<Runner>> OpenHalyard(const Device& device);

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_HALYARD_RUNNER_H_
