// The syntax of device URIs.

#ifndef HAL_CORE_DEVICE_URI_H_
#define HAL_CORE_DEVICE_URI_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/device_info.h"

namespace halyard::internal {

inline constexpr size_t kMaxUriBytes = 64 << 10;

// Everything is in lower case except the options' values, which may be paths.
struct Uri {
  std::string driver;
  // Each is an ordinal, a UUID or a PCI address, spelled as in `DeviceInfo`.
  std::vector<std::string> devices;
  std::map<std::string, std::string> options;
};

absl::StatusOr<Uri> ParseUri(std::string_view text);

// Returns true if `device`, an element of `Uri::devices`, names the device that `info` describes.
bool MatchesDevice(const std::string& device, const DeviceInfo& info);

// Parses "0" or "1". `name` appears in the error.
absl::StatusOr<bool> ParseSwitch(const std::string& name, const std::string& text);

// Parses a size in bytes, with an optional suffix "kib", "mib" or "gib".
absl::StatusOr<uint64_t> ParseSize(const std::string& text);

}  // namespace halyard::internal

#endif  // HAL_CORE_DEVICE_URI_H_
