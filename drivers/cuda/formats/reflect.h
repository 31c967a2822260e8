// Reads the declarations of NVIDIA's three kinds of executable, without NVIDIA's library.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_REFLECT_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_REFLECT_H_

#include <cstddef>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/cuda/format.h"
#include "halyard/reflection.h"

namespace halyard::cuda {

// `format` must be `kPtx` or `kCubin`.
absl::StatusOr<ExecutableInfo> ReflectImage(const driver::Format* format,
                                            std::span<const std::byte> image);

// Implements `DriverEntry::reflect`. It checks every entry of a fatbin, and describes the first
// that can be loaded.
absl::StatusOr<ExecutableInfo> Reflect(const driver::Variant& variant);

// Implements `DriverEntry::reflect_each_target`, for the entries of a fatbin. An unlinked cubin is
// only listed, and is an error only if there is nothing else to load.
absl::StatusOr<std::vector<ExecutableInfo>> ReflectEachTarget(const driver::Variant& variant);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_REFLECT_H_
