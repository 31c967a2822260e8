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

// All in lower case but the values, which may be paths.
struct Uri {
  std::string driver;
  // Each is an ordinal, a UUID or a PCI address, spelled as in `DeviceInfo`.
  std::vector<std::string> devices;
  std::map<std::string, std::string> options;
};

absl::StatusOr<Uri> ParseUri(std::string_view text);

// Whether one of `Uri::devices` stands for this one.
bool Names(const std::string& device, const DeviceInfo& info);

// Reads "0" or "1". `name` is for the error.
absl::StatusOr<bool> ParseSwitch(const std::string& name, const std::string& text);

// A number of bytes, or of "kib", "mib" or "gib".
absl::StatusOr<uint64_t> ParseSize(const std::string& text);

}  // namespace halyard::internal

#endif  // HAL_CORE_DEVICE_URI_H_
