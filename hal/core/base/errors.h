// The core's error messages.

#ifndef HAL_CORE_BASE_ERRORS_H_
#define HAL_CORE_BASE_ERRORS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "halyard/messages.h"  // IWYU pragma: export

namespace halyard::internal {

inline absl::Status EmptyHandle(const char* type) {
  return Invalid("the ", type, " handle is empty");
}

// Returns text such as `the buffer "weights"`, or just `the buffer` if `label` is empty.
inline std::string Labelled(const char* what, const std::string& label) {
  return label.empty() ? what : absl::StrCat(what, " ", Quoted(label));
}

// Returns text such as `Dispatch "mix"` or `Dispatch "mix" labelled "layer 3"`.
inline std::string DescribeDispatch(const std::string& kernel, std::string_view label) {
  return absl::StrCat(Labelled("Dispatch", kernel),
                      label.empty() ? "" : " labelled " + Quoted(label));
}

// Puts the object's label, if it has one, before the message of an error.
inline absl::Status WithLabel(const absl::Status& status, const char* kind,
                              const std::string& label) {
  return status.ok() || label.empty() ? status : Within(status, kind, " ", Quoted(label));
}

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_ERRORS_H_
