// Builds error messages, away from the paths that succeed. Not part of the API.

#ifndef HALYARD_MESSAGES_H_
#define HALYARD_MESSAGES_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace halyard::internal {

template <typename... Parts>
[[gnu::cold, gnu::noinline]] absl::Status Error(absl::StatusCode code, const Parts&... parts) {
  return absl::Status(code, absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return Error(absl::StatusCode::kInvalidArgument, parts...);
}

template <typename... Parts>
absl::Status OutOfRange(const Parts&... parts) {
  return Error(absl::StatusCode::kOutOfRange, parts...);
}

// Puts `context` before the message of an error.
template <typename... Parts>
absl::Status Within(const absl::Status& status, const Parts&... context) {
  if (status.ok()) return status;
  return Error(status.code(), context..., ": ", status.message());
}

// Text from a user or a file, made safe for a one-line message.
inline std::string Printable(std::string_view text) {
  constexpr size_t kLongest = 200;
  const std::string shown(text.substr(0, kLongest));
  return absl::Utf8SafeCHexEscape(shown) + (text.size() > kLongest ? "..." : "");
}

[[gnu::noinline]] inline std::string Quoted(std::string_view text) {
  return absl::StrCat("\"", Printable(text), "\"");
}

}  // namespace halyard::internal

#endif  // HALYARD_MESSAGES_H_
