// Reads a host shared object without loading it.

#ifndef DRIVERS_CPU_HOST_OBJECT_H_
#define DRIVERS_CPU_HOST_OBJECT_H_

#include <cstddef>
#include <span>

#include "absl/status/statusor.h"
#include "drivers/cpu/elf_file.h"
#include "halyard/reflection.h"

namespace halyard::cpu {

// Returns the kernels and the globals, sorted by name, or InvalidArgument.
absl::StatusOr<ExecutableInfo> ReflectHostObject(std::span<const std::byte> image);
absl::StatusOr<ExecutableInfo> ReflectHostObject(const ElfFile& file);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_HOST_OBJECT_H_
