// The embedded builds of device_libs/amdgpu, whose kernels.h says how each kernel is launched.

#ifndef HALYARD_DRIVERS_AMD_BUILTINS_H_
#define HALYARD_DRIVERS_AMD_BUILTINS_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace halyard::amd {

struct BuiltinLibrary {
  std::string_view target;
  std::span<const std::byte> image;  // A code object, which lives as long as the process.
};

std::span<const BuiltinLibrary> BuiltinLibraries();

// Returns the image for the first of `targets` that has one. Otherwise returns Unavailable, with
// the embedded targets and how to build more.
absl::StatusOr<std::span<const std::byte>> FindBuiltins(std::span<const std::string> targets);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_BUILTINS_H_
