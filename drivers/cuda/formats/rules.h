// What the readers of PTX, cubins and fatbins agree on.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_RULES_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_RULES_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace halyard::cuda {

// No GPU takes a larger argument block.
inline constexpr uint64_t kMaxArgumentBytes = 32764;

// Compilers also emit variables of their own, such as string literals and lookup tables.
inline bool IsUsersGlobal(std::string_view name) {
  return name.find_first_of("$.") == std::string_view::npos && !name.starts_with("__cudart_");
}

// A damaged binary never reaches CUDA, but gets the name that CUDA has for it.
template <typename... Parts>
absl::Status InvalidImage(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts..., " (CUDA_ERROR_INVALID_IMAGE)"));
}

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_RULES_H_
