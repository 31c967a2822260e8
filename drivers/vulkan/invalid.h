// The error for code that the driver refuses.

#ifndef HALYARD_DRIVERS_VULKAN_INVALID_H_
#define HALYARD_DRIVERS_VULKAN_INVALID_H_

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace halyard::vulkan {

template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_INVALID_H_
