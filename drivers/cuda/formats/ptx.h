// Reads the declarations of a PTX module. Checking its instructions is left to CUDA's compiler.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_PTX_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_PTX_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "halyard/reflection.h"

namespace halyard::cuda {

// The text ends at its first NUL, if it has one.
absl::StatusOr<ExecutableInfo> ReflectPtx(std::string_view text);

// Returns the error for a kernel to which `ReflectPtx` has given a `problem`.
absl::Status RefusalOfPtx(const KernelInfo& kernel);

// Returns the version, such as "8.0", of text that `ReflectPtx` accepts.
std::string PtxVersion(std::string_view text);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_PTX_H_
