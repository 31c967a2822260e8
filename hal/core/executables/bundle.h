// Executable files: a bare image, a clang offload bundle of several, or such files laid end to end.

#ifndef HAL_CORE_EXECUTABLES_BUNDLE_H_
#define HAL_CORE_EXECUTABLES_BUNDLE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "hal/core/executables/expand.h"
#include "halyard/driver/executable.h"

namespace halyard::internal {

inline constexpr uint64_t kMaxExecutableBytes = uint64_t{2} << 30;
inline constexpr uint64_t kMaxBundleEntries = 1 << 16;

struct Bundle {
  OwnedBytes bytes;                       // The memory that the variants point into.
  std::vector<driver::Variant> variants;  // At least one, each for a different target.
};

// Copies or decompresses each part of `file`, and identifies the format and target of each image in
// it. There is at least one part. A bare image counts as a bundle of one.
absl::StatusOr<std::vector<Bundle>> ReadBundles(std::span<const std::byte> file);

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_BUNDLE_H_
