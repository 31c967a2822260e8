// AMD code objects of versions 4 to 6, read without ROCm.

#ifndef HALYARD_DRIVERS_AMD_CODE_OBJECT_H_
#define HALYARD_DRIVERS_AMD_CODE_OBJECT_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/amd/format.h"
#include "drivers/amd/kernel_abi.h"
#include "halyard/driver/executable.h"
#include "halyard/reflection.h"

namespace halyard::amd {

struct CodeObject {
  uint32_t version = 0;
  ExecutableInfo info = {};          // Only `kernels` and `globals` are set.
  std::vector<KernelAbi> abis = {};  // One for each of `info.kernels`.
  // The error of each kernel that has a `problem`, by the kernel's name.
  std::map<std::string, absl::Status> refusals = {};
};

// Parses and checks `image`. ROCr and HIP trust an object's tables, and HIP is not even told its
// size, so every image must pass this first. Returns InvalidArgument, with the cause, if the image
// is damaged or of another version.
absl::StatusOr<CodeObject> ReadCodeObject(std::span<const std::byte> image);

// For a driver that writes packets itself: Unimplemented if kernel `index` needs printf, the
// device heap or another service of a language's runtime. The object's other kernels still run.
absl::Status CheckNeedsNoRuntime(const CodeObject& object, size_t index);

// Returns Unimplemented if `options` ask for another wave size than the one that `abi` has, which
// the compiler has fixed.
absl::Status CheckWaveSize(const KernelAbi& abi, const KernelOptions& options);

// Implements `DriverEntry::reflect`.
absl::StatusOr<ExecutableInfo> Reflect(const driver::Variant& variant);

// Implements `DriverEntry::name_target`. Returns "amdgcn" if the file does not name its target.
std::string NameTarget(std::span<const std::byte> image);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_CODE_OBJECT_H_
