#include "bindings/c/src/boundary.h"

#include <exception>
#include <new>
#include <vector>

#include "absl/strings/str_split.h"

namespace halyard::c {
namespace {

// The message is short enough to need no heap. It is never destroyed.
halyard_error* NoMemoryError() {
  alignas(halyard_error) static std::byte room[sizeof(halyard_error)];
  static auto* const error =
      new (room) halyard_error{absl::StatusCode::kResourceExhausted, "no host memory"};
  return error;
}

}  // namespace

halyard_error* NewError(const absl::Status& status) noexcept {
  try {
    if (absl::IsResourceExhausted(status) && status.message().empty()) return NoMemoryError();
    return new halyard_error{status.code(), std::string(status.message())};
  } catch (const std::bad_alloc&) {
    return NoMemoryError();
  }
}

absl::Status StatusOf(const halyard_error* error) {
  return error != nullptr ? absl::Status(error->code, error->message) : absl::OkStatus();
}

absl::Status StatusOfException() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& exception) {
      return internal::Error(absl::StatusCode::kInternal, "a C++ exception: ", exception.what());
    } catch (...) {
      return absl::InternalError("a C++ exception");
    }
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("");  // Without a message it needs no heap.
  }
}

absl::Status NullError(const char* names, std::initializer_list<bool> are_null) {
  const std::vector<std::string> each = absl::StrSplit(names, ", ");
  return Invalid(each[std::ranges::find(are_null, true) - are_null.begin()], " is null");
}

absl::Status CheckOtherSize(const char* name, const void* given, size_t known_bytes,
                            bool is_input) {
  constexpr size_t kLargestBytes = 4096;  // Anything more is a size that was never set.
  const size_t size_bytes = *static_cast<const size_t*>(given);
  if (size_bytes < known_bytes || size_bytes > kLargestBytes) {
    return Invalid(name, " has a struct_size of ", size_bytes, "; set it to the struct's sizeof, ",
                   known_bytes);
  }
  const std::span unknown(static_cast<const char*>(given) + known_bytes, size_bytes - known_bytes);
  if (!is_input || std::ranges::count(unknown, 0) == std::ssize(unknown)) return absl::OkStatus();
  return internal::Error(absl::StatusCode::kUnimplemented, name, " sets a member past its first ",
                         known_bytes, " bytes, which Halyard " HALYARD_VERSION " does not know");
}

}  // namespace halyard::c

halyard_error* halyard_error_create(halyard_code code, const char* message) {
  if (code < HALYARD_OK || code > HALYARD_UNAUTHENTICATED) code = HALYARD_UNKNOWN;
  return halyard::c::Guard(
      [&] { return absl::Status(static_cast<absl::StatusCode>(code), message ? message : ""); });
}

halyard_code halyard_error_code(const halyard_error* error) {
  return error != nullptr ? static_cast<halyard_code>(error->code) : HALYARD_OK;
}

const char* halyard_error_message(const halyard_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void halyard_error_release(halyard_error* error) {
  if (error != halyard::c::NoMemoryError()) delete error;
}

const char* halyard_version() { return HALYARD_VERSION; }
