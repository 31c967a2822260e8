// The SPIR-V capabilities and extensions that the driver can enable, and what each needs of a
// device. A need is a list of names for `DeviceFeatures::Has`, of which any one will do. An empty
// one is met by every device that the driver opens.

#ifndef HALYARD_DRIVERS_VULKAN_KNOWN_FEATURES_H_
#define HALYARD_DRIVERS_VULKAN_KNOWN_FEATURES_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"

namespace halyard::vulkan {

struct KnownCapability {
  uint32_t capability;
  std::string_view needs;
  bool is_newer = false;  // SPIRV-Tools 2023.1 does not know it.
};

struct KnownExtension {
  std::string_view name;
  std::string_view needs;
};

// These return null for one that the driver does not enable.
const KnownCapability* FindCapability(uint32_t capability);
const KnownExtension* FindExtension(std::string_view name);

// Returns Unimplemented, with the names, if the driver does not enable some of `extensions`.
absl::Status CheckExtensionsAreKnown(std::span<const std::string_view> extensions);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_KNOWN_FEATURES_H_
