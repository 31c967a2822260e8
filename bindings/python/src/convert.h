// Errors, numbers, text and bytes, between Python and C++. All of it needs the GIL.

#ifndef BINDINGS_PYTHON_SRC_CONVERT_H_
#define BINDINGS_PYTHON_SRC_CONVERT_H_

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace halyard::python {

namespace nb = nanobind;

template <size_t kSize>
struct TypeName {
  constexpr TypeName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }

  char text[kSize];
};

// Any object, under a type for the stubs. Converting it by hand gives errors that name the cause,
// where nanobind's own would only repeat the signature.
template <TypeName kName>
class Hint : public nb::object {
 public:
  static constexpr auto Name = nb::detail::const_name(kName.text);
  static bool check_(nb::handle) { return true; }

  using nb::object::object;
  Hint(nb::object value) : nb::object(std::move(value)) {}
};

using Integer = Hint<"typing.SupportsIndex">;
using Seconds = Hint<"float">;

// For the stubs, where nanobind would give the arguments no type.
inline constexpr char kExitSignature[] = "def __exit__(self, *exception: object) -> None";

// Raises the exception for the status's code.
[[noreturn]] void Raise(const absl::Status& error);

// Raises TypeError: "`what` must be `wanted`, not" and the type of `value`.
[[noreturn]] void RaiseWrongType(const char* what, const char* wanted, nb::handle value);

template <typename... Parts>
[[noreturn]] void RaiseInvalid(const Parts&... parts) {
  Raise(absl::InvalidArgumentError(absl::StrCat(parts...)));
}

inline void Check(const absl::Status& status) {
  if (!status.ok()) Raise(status);
}

template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// The exception that `Raise` raises, and the status that stands for an exception.
nb::object ToException(const absl::Status& error);
absl::Status ToStatus(nb::handle exception);

// Something from one of the package's Python modules, such as "halyard._files".
nb::object Import(const char* module, const char* name);

// Bytes that are not UTF-8, as a file's or a kernel's name may have, become escapes.
nb::str ToText(std::string_view text);
std::string Repr(nb::handle value);
// " 'label'", or nothing for an empty one.
std::string QuoteLabel(std::string_view label);

// In these, `what` names the argument in errors.
uint64_t ToUnsigned(nb::handle value, const char* what, uint64_t highest = UINT64_MAX);
uint32_t ToUint32(nb::handle value, const char* what);
// None is `kToEnd`.
uint64_t ToSize(nb::handle value, const char* what);
// None is every physical device.
uint64_t ToAffinity(nb::handle value);
// None is for ever.
absl::Duration ToTimeout(nb::handle seconds);
// Of a list or a tuple. It is a tuple, so no other thread can take the items away.
nb::tuple ToItems(nb::handle sequence, const char* what);
// A copy of a mapping. None is empty.
nb::dict ToDict(nb::handle mapping, const char* what);

// The memory of an object with the buffer protocol, which keeps its place while this lives.
class HostBytes {
 public:
  // Raises unless the bytes are contiguous, in C order.
  HostBytes(nb::handle object, const char* what);

  std::span<std::byte> span() const;
  bool read_only() const { return view_->readonly != 0; }
  // The object that lends the bytes, to which this holds a reference.
  PyObject* owner() const { return view_->obj; }
  // As the module `struct` spells the type of an element; empty if the object does not say.
  std::string_view format() const { return view_->format != nullptr ? view_->format : ""; }
  int dimensions() const { return view_->ndim; }

 private:
  struct View : Py_buffer {
    ~View() { PyBuffer_Release(this); }
  };

  std::unique_ptr<View> view_ = std::make_unique<View>();
};

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_CONVERT_H_
