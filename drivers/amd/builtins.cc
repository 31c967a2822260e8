#include "drivers/amd/builtins.h"

#include <algorithm>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace halyard::amd {

absl::StatusOr<std::span<const std::byte>> FindBuiltins(std::span<const std::string> targets) {
  const std::span<const BuiltinLibrary> libraries = BuiltinLibraries();
  for (const std::string& target : targets) {
    const auto found = std::ranges::find(libraries, target, &BuiltinLibrary::target);
    if (found != libraries.end()) return found->image;
  }
  std::vector<std::string> embedded;
  for (const BuiltinLibrary& library : libraries) embedded.emplace_back(library.target);
  return absl::UnavailableError(absl::StrCat(
      "this build has no builtin kernels for a GPU that takes ", absl::StrJoin(targets, ", "),
      "; it has them for ", absl::StrJoin(embedded, ", "),
      " (generic targets need ROCm 6.4). Configure Halyard with "
      "-DHALYARD_AMDGPU_DEVICE_BINARY_BUILD_MODE=source and the GPU's target in "
      "-DHALYARD_AMDGPU_DEVICE_BINARY_TARGETS"));
}

}  // namespace halyard::amd
