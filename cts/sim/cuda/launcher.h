// `halyard-sim cuda`.

#ifndef HALYARD_CTS_SIM_CUDA_LAUNCHER_H_
#define HALYARD_CTS_SIM_CUDA_LAUNCHER_H_

#include <filesystem>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"

namespace halyard::sim::cuda {

// Adds the flags, each of which sets its variable in the environment as it is parsed.
void AddFlags(CLI::App& command);

// Has programs that start from now on find the stand-in in `folder`.
absl::Status Prepare(const CLI::App& command, const std::filesystem::path& folder);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_CTS_SIM_CUDA_LAUNCHER_H_
