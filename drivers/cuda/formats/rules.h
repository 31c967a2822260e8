// Limits and helpers that the readers of PTX, cubins and fatbins share.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_RULES_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_RULES_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace halyard::cuda {

// No GPU takes a larger argument block.
inline constexpr uint64_t kMaxArgumentBytes = 32764;

// Returns false for the compiler's own variables, such as string literals and lookup tables.
inline bool IsUsersGlobal(std::string_view name) {
  return name.find_first_of("$.") == std::string_view::npos && !name.starts_with("__cudart_");
}

// Returns the error for a damaged binary. CUDA never sees one, but the message has CUDA's code.
template <typename... Parts>
absl::Status InvalidImage(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts..., " (CUDA_ERROR_INVALID_IMAGE)"));
}

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_RULES_H_
