// What every function of the C API does at its edge: it checks pointers and sizes, and turns
// statuses and exceptions into errors.

#ifndef BINDINGS_C_SRC_BOUNDARY_H_
#define BINDINGS_C_SRC_BOUNDARY_H_

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/c_api.h"
#include "halyard/messages.h"
#include "halyard/status_macros.h"

struct halyard_error {
  absl::StatusCode code;
  std::string message;
};

// Returns InvalidArgument, with its name, for the first of these pointers that is null.
#define HALYARD_C_NEED(...) \
  HALYARD_RETURN_IF_ERROR(::halyard::c::CheckNotNull(#__VA_ARGS__, __VA_ARGS__))

namespace halyard::c {

using internal::Invalid;

// `status` is not OK. Without memory for the error, it gives one that says so.
halyard_error* NewError(const absl::Status& status) noexcept;
absl::Status StatusOf(const halyard_error* error);
// Inside a handler.
absl::Status StatusOfException() noexcept;

template <typename Body>
absl::Status Catch(Body body) noexcept {
  try {
    return body();
  } catch (...) {
    return StatusOfException();
  }
}

template <typename Body>
halyard_error* Guard(Body body) noexcept {
  const absl::Status status = Catch(body);
  return status.ok() ? nullptr : NewError(status);
}

// For a function that has no error to give.
template <typename Body>
auto OrZero(Body body) noexcept {
  try {
    return body();
  } catch (...) {
    return decltype(body()){};
  }
}

// `names` has a name for each pointer, between commas.
absl::Status NullError(const char* names, std::initializer_list<bool> are_null);

template <typename... Pointers>
absl::Status CheckNotNull(const char* names, Pointers... pointers) {
  if ((... && (pointers != nullptr))) return absl::OkStatus();
  return NullError(names, {(pointers == nullptr)...});
}

template <typename T>
absl::StatusOr<std::span<T>> ListOf(const char* name, T* items, size_t count) {
  if (items != nullptr || count == 0) return std::span(items, count);
  return Invalid(name, " is null, with a count of ", count);
}

// Refuses a struct that is shorter than the library's. One that is longer must have only defaults
// in the members that this release does not know.
absl::Status CheckOtherSize(const char* name, const void* given, size_t known_bytes, bool is_input);

// Gives the caller's struct, or the defaults for null.
template <typename Struct>
absl::StatusOr<const Struct*> Read(const char* name, const Struct* given) {
  static constexpr Struct kDefaults = {};
  if (given == nullptr) return &kDefaults;
  if (given->struct_size != sizeof(Struct)) {
    HALYARD_RETURN_IF_ERROR(CheckOtherSize(name, given, sizeof(Struct), /*is_input=*/true));
  }
  return given;
}

// As `Read`, for a struct that had `first_bytes` in its first release. Later members default to 0.
template <typename Struct>
absl::StatusOr<Struct> ReadGrown(const char* name, const Struct* given, size_t first_bytes) {
  Struct options = {};
  if (given != nullptr && given->struct_size == first_bytes) {
    std::memcpy(&options, given, first_bytes);
    return options;
  }
  HALYARD_ASSIGN_OR_RETURN(const Struct* whole, Read(name, given));
  return *whole;
}

// Fills in the caller's struct, and tells it through `struct_size` how much that was.
template <typename Struct>
absl::Status Write(const char* name, Struct value, Struct* to) {
  HALYARD_RETURN_IF_ERROR(CheckNotNull(name, to));
  HALYARD_RETURN_IF_ERROR(CheckOtherSize(name, to, sizeof(Struct), /*is_input=*/false));
  value.struct_size = sizeof(Struct);
  *to = value;
  return absl::OkStatus();
}

}  // namespace halyard::c

#endif  // BINDINGS_C_SRC_BOUNDARY_H_
