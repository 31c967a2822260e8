// Formats a card's identity for `DeviceInfo`, so that all the drivers of one card agree.

#ifndef HALYARD_DRIVERS_COMMON_IDENTITY_H_
#define HALYARD_DRIVERS_COMMON_IDENTITY_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace halyard::common {

inline constexpr size_t kUuidBytes = 16;

inline std::string UuidText(std::span<const char, kUuidBytes> bytes) {
  std::string text = absl::BytesToHexString({bytes.data(), bytes.size()});
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

inline std::string PciAddressText(uint32_t domain, uint32_t bus, uint32_t device,
                                  uint32_t function) {
  return absl::StrFormat("%04x:%02x:%02x.%x", domain, bus, device, function);
}

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_IDENTITY_H_
