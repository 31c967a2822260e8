#include "tools/common/text.h"

#include <cerrno>
#include <cstdint>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace halyard::tools {
namespace {

// U+0080 to U+009F, which terminals also obey.
bool StartsWithC1Control(std::string_view text) {
  return text.size() >= 2 && text[0] == '\xc2' && (static_cast<uint8_t>(text[1]) & 0xe0) == 0x80;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string result;
  bool in_c1_control = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    const auto byte = static_cast<uint8_t>(text[0]);
    const bool starts_c1_control = StartsWithC1Control(text);
    if (absl::ascii_iscntrl(byte) || starts_c1_control || in_c1_control) {
      absl::StrAppendFormat(&result, "\\x%02x", byte);
    } else {
      result += text[0];
    }
    in_c1_control = starts_c1_control;
  }
  return result;
}

absl::Status Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write to standard output");
  }
  return absl::OkStatus();
}

}  // namespace halyard::tools
