// Decompresses an offload bundle, and checks that it is whole.

#ifndef HAL_CORE_EXECUTABLES_EXPAND_H_
#define HAL_CORE_EXECUTABLES_EXPAND_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

namespace halyard::internal {

struct FreeBytes {
  void operator()(std::byte* bytes) const;

  size_t mapped_bytes = 0;  // 0 for memory from `new[]`.
};

struct OwnedBytes {
  std::unique_ptr<std::byte[], FreeBytes> data;
  size_t size = 0;
};

// Returns the size of the compressed bundle at the start of `bytes`, or 0 if there is none.
uint64_t MeasureCompressed(std::span<const std::byte> bytes);

// Returns the content of a compressed bundle, or a copy of any other file. InvalidArgument if the
// content does not match its checksum.
absl::StatusOr<OwnedBytes> Expand(std::span<const std::byte> file);

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_EXPAND_H_
