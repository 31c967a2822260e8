// The core's error messages.

#ifndef HAL_SRC_BASE_ERRORS_H_
#define HAL_SRC_BASE_ERRORS_H_

#include <string>

#include "absl/status/status.h"
#include "halyard/driver/errors.h"

namespace halyard::internal {

using driver::Error;
using driver::Invalid;
using driver::OutOfRange;
using driver::Printable;
using driver::Quoted;
using driver::Within;

inline absl::Status EmptyHandle(const char* type) {
  return Invalid("the ", type, " handle is empty");
}

// Such as `the buffer "weights"`, or `the buffer` if it has no label.
inline std::string Labelled(const char* what, const std::string& label) {
  return label.empty() ? what : absl::StrCat(what, " ", Quoted(label));
}

// Puts the object's label, if it has one, before the message of an error.
inline absl::Status WithLabel(const absl::Status& status, const char* kind,
                              const std::string& label) {
  return status.ok() || label.empty() ? status : Within(status, kind, " ", Quoted(label));
}

}  // namespace halyard::internal

#endif  // HAL_SRC_BASE_ERRORS_H_
