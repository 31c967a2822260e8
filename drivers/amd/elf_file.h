// The ELF layer of an AMD code object.

#ifndef HALYARD_DRIVERS_AMD_ELF_FILE_H_
#define HALYARD_DRIVERS_AMD_ELF_FILE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace halyard::amd {

// A variable or a kernel's descriptor that the loader exports.
struct ElfObject {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  std::span<const std::byte> content = {};  // Empty if the object is zero-initialized.
  bool is_constant = false;
};

// The views in this struct point into the image.
struct ElfFile {
  struct Range {
    uint64_t address;
    uint64_t size_bytes;
    std::span<const std::byte> content;
  };

  struct Function {
    std::string_view name;
    uint64_t address;
    uint64_t size_bytes;
  };

  uint32_t version = 0;  // The version of the code object format.
  uint32_t flags = 0;
  std::vector<ElfObject> objects = {};
  std::vector<Function> functions = {};
  std::vector<Range> code = {};
  std::vector<std::span<const std::byte>> metadata = {};  // A note for each object linked in.
};

// Checks every offset, index and address that ROCr's loader follows unchecked.
absl::StatusOr<ElfFile> ReadElfFile(std::span<const std::byte> image);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_ELF_FILE_H_
