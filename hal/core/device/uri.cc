#include "hal/core/device/uri.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hal/core/base/errors.h"
#include "halyard/affinity.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

bool IsNumber(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// In `shape`, an x stands for a hexadecimal digit.
bool HasShape(absl::string_view text, absl::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    return wanted == 'x' ? absl::ascii_isxdigit(c) : c == wanted;
  });
}

// Normalizes a device's name. It also accepts the spellings that nvidia-smi and lspci print.
absl::StatusOr<std::string> ParseDevice(absl::string_view text) {
  if (uint32_t ordinal = 0; IsNumber(text) && absl::SimpleAtoi(text, &ordinal)) {
    return absl::StrCat(ordinal);
  }
  const absl::string_view uuid = absl::StripPrefix(text, "gpu-");
  if (HasShape(uuid, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")) return std::string(uuid);
  if (HasShape(text, "xxxx:xx:xx.x")) return std::string(text);
  if (HasShape(text, "0000xxxx:xx:xx.x")) return std::string(text.substr(4));
  if (HasShape(text, "xx:xx.x")) return absl::StrCat("0000:", text);
  return Invalid("the device ", Quoted(std::string(text)), " is no ordinal, UUID or PCI address");
}

absl::StatusOr<std::vector<std::string>> ParseDevices(const std::string& text) {
  constexpr size_t kMostDevices = std::numeric_limits<QueueAffinity>::digits;
  std::vector<std::string> devices;
  if (text.empty()) return devices;
  for (const absl::string_view device : absl::StrSplit(text, ',')) {
    if (devices.size() == kMostDevices) return Invalid("it lists over ", kMostDevices, " devices");
    HALYARD_ASSIGN_OR_RETURN(devices.emplace_back(),
                             ParseDevice(absl::StripAsciiWhitespace(device)));
  }
  return devices;
}

}  // namespace

bool MatchesDevice(const std::string& device, const DeviceInfo& info) {
  return device == absl::StrCat(info.ordinal) || device == info.uuid || device == info.pci_address;
}

absl::StatusOr<Uri> ParseUri(std::string_view text) {
  using Halves = std::pair<std::string, std::string>;
  if (text.size() > kMaxUriBytes) {
    return Invalid("it has ", text.size(), " bytes, over the limit of ", kMaxUriBytes);
  }
  // The system would cut a path off at a NUL, and write to another file.
  if (text.find('\0') != std::string_view::npos) return Invalid("it holds a NUL");
  const std::string clean = std::string(absl::StripAsciiWhitespace(std::string(text)));
  const auto [path, query] = Halves(absl::StrSplit(clean, absl::MaxSplits('?', 1)));
  const auto [driver, device] =
      Halves(absl::StrSplit(absl::AsciiStrToLower(path), absl::MaxSplits("://", 1)));

  Uri uri;
  uri.driver = driver;
  HALYARD_ASSIGN_OR_RETURN(uri.devices, ParseDevices(device));
  for (const absl::string_view option : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const auto [key, value] = Halves(absl::StrSplit(option, absl::MaxSplits('=', 1)));
    if (key.empty() || value.empty()) {
      return Invalid("the option ", Quoted(std::string(option)), " is not key=value");
    }
    if (!uri.options.emplace(absl::AsciiStrToLower(key), value).second) {
      return Invalid("the key ", Quoted(key), " is given twice");
    }
  }
  return uri;
}

absl::StatusOr<bool> ParseSwitch(const std::string& name, const std::string& text) {
  if (text == "0" || text == "1") return text == "1";
  return Invalid(name, " is ", Quoted(text), "; it takes 0 or 1");
}

absl::StatusOr<uint64_t> ParseSize(const std::string& text) {
  absl::string_view digits = text;
  const int shift = absl::ConsumeSuffix(&digits, "kib")   ? 10
                    : absl::ConsumeSuffix(&digits, "mib") ? 20
                    : absl::ConsumeSuffix(&digits, "gib") ? 30
                                                          : 0;
  uint64_t count = 0;
  if (!IsNumber(digits) || !absl::SimpleAtoi(digits, &count) ||
      count > std::numeric_limits<uint64_t>::max() >> shift) {
    return Invalid(Quoted(text), " is no size, such as 1048576, 512KiB, 64MiB or 2GiB");
  }
  return count << shift;
}

}  // namespace halyard::internal
