// nvcc's container of cubins and PTX.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_FATBIN_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_FATBIN_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/cuda/format.h"

namespace halyard::cuda {

struct FatbinEntry {
  enum class Compression : uint8_t { kNone, kLz4, kZstd };

  const driver::Format* format = &kCubin;  // Either kCubin or kPtx.
  std::string target;                      // The name that the target has outside a fatbin.
  Compression compression = Compression::kNone;
  std::span<const std::byte> stored;
  uint64_t expanded_bytes = 0;
  std::span<const std::byte> record = {};  // The whole entry, with its header.
};

// Returns at least one entry. The entries point into `file`.
absl::StatusOr<std::vector<FatbinEntry>> ReadFatbin(std::span<const std::byte> file);

absl::StatusOr<std::string> Unpack(const FatbinEntry& entry);

// Returns a fatbin of these two entries.
std::string JoinEntries(const FatbinEntry& first, const FatbinEntry& second);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_FATBIN_H_
