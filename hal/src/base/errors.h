// The core's error messages.

#ifndef HAL_SRC_BASE_ERRORS_H_
#define HAL_SRC_BASE_ERRORS_H_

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

}  // namespace halyard::internal

#endif  // HAL_SRC_BASE_ERRORS_H_
