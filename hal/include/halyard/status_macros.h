// Early returns for absl::Status and absl::StatusOr.

#ifndef HALYARD_STATUS_MACROS_H_
#define HALYARD_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns from the enclosing function if the absl::Status is an error.
#define HALYARD_RETURN_IF_ERROR(...)                                         \
  do {                                                                       \
    if (::absl::Status halyard_status = (__VA_ARGS__); !halyard_status.ok()) \
      return halyard_status;                                                 \
  } while (false)

// Assigns the value of an absl::StatusOr to `target`, which may be a declaration, or returns its
// error from the enclosing function. Expands to several statements.
#define HALYARD_ASSIGN_OR_RETURN(target, ...) \
  HALYARD_INTERNAL_ASSIGN(HALYARD_INTERNAL_JOIN(halyard_result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): declarations cannot be put in parentheses.
#define HALYARD_INTERNAL_ASSIGN(result, target, ...)     \
  auto result = (__VA_ARGS__);                           \
  if (!result.ok()) return ::std::move(result).status(); \
  target = *::std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define HALYARD_INTERNAL_JOIN(a, b) HALYARD_INTERNAL_JOIN_EXPANDED(a, b)
#define HALYARD_INTERNAL_JOIN_EXPANDED(a, b) a##b

#endif  // HALYARD_STATUS_MACROS_H_
