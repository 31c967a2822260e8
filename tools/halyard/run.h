// `halyard run`: one dispatch, from and to .npy files.

#ifndef HALYARD_TOOLS_HALYARD_RUN_H_
#define HALYARD_TOOLS_HALYARD_RUN_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "halyard/launch.h"
#include "tools/halyard/run_syntax.h"

namespace halyard::tools {

struct RunOptions {
  std::string executable_path = {};
  std::string device = {};
  std::string kernel = {};
  std::vector<RunConstant> constants = {};
  KernelOptions kernel_options = {};  // All but the constants.
  Launch launch = {};
  std::vector<GlobalTransfer> globals = {};
  std::vector<RunArgument> arguments = {};
};

// Writes no output unless all else has succeeded.
absl::Status RunKernel(const RunOptions& options);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_RUN_H_
