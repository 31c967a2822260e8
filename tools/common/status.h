// Context for errors.

#ifndef HALYARD_TOOLS_COMMON_STATUS_H_
#define HALYARD_TOOLS_COMMON_STATUS_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"

namespace halyard::tools {

// Puts "subject: " before the message of an error.
inline absl::Status About(std::string_view subject, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::Status(status.code(), absl::StrFormat("%s: %s", subject, status.message()));
}

template <typename T>
absl::StatusOr<T> About(std::string_view subject, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return About(subject, result.status());
}

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_COMMON_STATUS_H_
