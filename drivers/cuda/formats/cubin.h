// NVIDIA's machine code, in an ELF file.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_CUBIN_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_CUBIN_H_

#include <cstddef>
#include <span>

#include "absl/status/statusor.h"
#include "halyard/reflection.h"

namespace halyard::cuda {

// Reads the kernels and globals, and checks that everything the tables point to is in the file.
absl::StatusOr<ExecutableInfo> ReflectCubin(std::span<const std::byte> image);

// Returns true for what `nvcc -rdc` writes, which `ReflectCubin` refuses.
bool IsUnlinkedCubin(std::span<const std::byte> image);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_CUBIN_H_
