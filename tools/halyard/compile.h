// `halyard compile`, which is a Python program: tools/compiler has it.

#ifndef HALYARD_TOOLS_HALYARD_COMPILE_H_
#define HALYARD_TOOLS_HALYARD_COMPILE_H_

#include <span>

#include "absl/status/status.h"

namespace halyard::tools {

// Replaces this process with the compile driver, and returns only if that cannot be started.
absl::Status ExecuteCompiler(std::span<char* const> arguments);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_COMPILE_H_
