// The syntax of device URIs.

#ifndef HAL_SRC_DEVICE_URI_H_
#define HAL_SRC_DEVICE_URI_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "halyard/device_info.h"

namespace halyard::internal {

// All in lower case.
struct Uri {
  // Whether it names this device in particular.
  bool Names(const DeviceInfo& info) const;

  std::string driver;
  // Empty, or an ordinal, a UUID or a PCI address, spelled as in `DeviceInfo`.
  std::string device;
  std::map<std::string, std::string> options;
};

absl::StatusOr<Uri> ParseUri(std::string_view text);

// A number of bytes, or of "kib", "mib" or "gib".
absl::StatusOr<uint64_t> ParseSize(const std::string& text);

}  // namespace halyard::internal

#endif  // HAL_SRC_DEVICE_URI_H_
