// The MessagePack metadata of an AMD code object.

#ifndef HALYARD_DRIVERS_AMD_METADATA_H_
#define HALYARD_DRIVERS_AMD_METADATA_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/amd/kernel_abi.h"
#include "halyard/reflection.h"

namespace halyard::amd {

// The arguments through which a kernel would reach a language's runtime.
struct DeclaredServices {
  bool printf_buffer = false;
  bool hostcall = false;
  bool heap = false;
  bool grid_sync = false;
  bool default_queue = false;
  bool opencl_object = false;  // An image, a sampler, a pipe, a queue or a `local` pointer.
};

struct KernelMetadata {
  KernelInfo info = {};
  KernelAbi abi = {};  // `needed_service` is not set yet.
  DeclaredServices services = {};
  absl::Status refusal = {};  // Why no driver can launch the kernel, though it is not damaged.
};

struct Metadata {
  std::string target = {};
  bool has_printf_formats = false;
  bool has_constructors = false;
  std::vector<KernelMetadata> kernels = {};  // Excludes constructors and destructors.
};

// Parses `notes`, and merges them into one `Metadata`.
absl::StatusOr<Metadata> ReadMetadata(std::span<const std::span<const std::byte>> notes);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_METADATA_H_
