// The arguments of a dispatch.

#ifndef HALYARD_ARGUMENTS_H_
#define HALYARD_ARGUMENTS_H_

#include <concepts>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "halyard/fwd.h"
#include "halyard/ref.h"
#include "halyard/scalar.h"

namespace halyard {

// A reference within a struct argument. Its address replaces the eight bytes at the offset, which
// is a multiple of 8.
struct InnerRef {
  size_t offset_bytes = 0;
  Ref ref = {};
};

// One argument of a kernel: a reference, `nullptr`, a scalar, or `Bytes(pod)`. It owns its value.
class Argument {
 public:
  template <std::convertible_to<Ref> T>
  Argument(T&& ref) : value_(std::in_place_type<Ref>, std::forward<T>(ref)) {}
  template <std::convertible_to<Scalar> T>
  Argument(T scalar) : value_(std::in_place_type<Scalar>, scalar) {}

 private:
  friend class ArgumentView;
  friend struct internal::Access;
  friend Argument Bytes(std::span<const std::byte> bytes);
  friend Argument Bytes(std::span<const std::byte> bytes, std::vector<InnerRef> refs);

  struct Struct {
    std::vector<std::byte> bytes;
    std::vector<InnerRef> refs;
  };

  // Keeps usual sizes off the heap. absl::InlinedVector would copy them a byte at a time.
  class Blob {
   public:
    explicit Blob(std::span<const std::byte> bytes) {
      if (bytes.size() > sizeof(small_)) {
        large_.assign(bytes.begin(), bytes.end());
      } else if (!bytes.empty()) {
        small_size_ = bytes.size();
        std::memcpy(small_, bytes.data(), bytes.size());
      }
    }

    std::span<const std::byte> bytes() const {
      return large_.empty() ? std::span(small_, small_size_) : std::span(large_);
    }

   private:
    size_t small_size_ = 0;
    std::byte small_[64];
    std::vector<std::byte> large_;
  };

  template <typename Kind, typename Value>
  Argument(std::in_place_type_t<Kind> kind, Value value) : value_(kind, std::move(value)) {}

  std::variant<Ref, Scalar, Blob, Struct> value_;
};

// A by-value argument with a copy of these bytes.
inline Argument Bytes(std::span<const std::byte> bytes) {
  return Argument(std::in_place_type<Argument::Blob>, bytes);
}

// The same with references inside, which count as pointer arguments do: they may name slots, are
// kept alive, and may be written unless they are `ReadOnly`.
inline Argument Bytes(std::span<const std::byte> bytes, std::vector<InnerRef> refs) {
  return Argument(std::in_place_type<Argument::Struct>,
                  Argument::Struct{{bytes.begin(), bytes.end()}, std::move(refs)});
}

// A struct or an array. Pointers and views are not, since their own bytes are never what is meant.
template <typename T>
concept PlainData = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                    (!std::ranges::range<T> || std::is_aggregate_v<T>);

template <PlainData T>
Argument Bytes(const T& pod) {
  return Bytes(std::span<const std::byte>(std::as_bytes(std::span(&pod, 1))));
}

template <PlainData T>
Argument Bytes(const T& pod, std::vector<InnerRef> refs) {
  return Bytes(std::span<const std::byte>(std::as_bytes(std::span(&pod, 1))), std::move(refs));
}

// Refers to one argument without owning it, as `std::string_view` refers to a string. What it
// refers to must stay unchanged until `Dispatch` returns. That saves two atomic operations for each
// buffer.
class ArgumentView {
 public:
  ArgumentView(const Buffer& buffer) : value_(Reference{&buffer, nullptr}) {}
  ArgumentView(const Ref& ref) : value_(Reference{&ref.buffer_, &ref}) {}
  ArgumentView(const Argument& argument) {
    if (const auto* ref = std::get_if<Ref>(&argument.value_)) {
      value_ = Reference{&ref->buffer_, ref};
    } else if (const auto* blob = std::get_if<Argument::Blob>(&argument.value_)) {
      value_ = blob->bytes();
    } else if (const auto* scalar = std::get_if<Scalar>(&argument.value_)) {
      value_ = *scalar;
    } else {
      value_ = std::get_if<Argument::Struct>(&argument.value_);
    }
  }
  template <std::convertible_to<Scalar> T>
  ArgumentView(T scalar) : value_(std::in_place_type<Scalar>, scalar) {}
  // A by-value argument with these bytes.
  explicit ArgumentView(std::span<const std::byte> bytes) : value_(bytes) {}
  // A temporary would be gone before the view is used.
  ArgumentView(const Buffer&&) = delete;
  ArgumentView(const Ref&&) = delete;
  ArgumentView(const Argument&&) = delete;

 private:
  friend struct internal::Access;

  struct Reference {
    const Buffer* buffer;
    const Ref* ref;  // Null if the argument is a plain buffer.
  };

  std::variant<Reference, Scalar, std::span<const std::byte>, const Argument::Struct*> value_;
};

// The type of the `arguments` parameter of `Dispatch`. It refers to a braced list of `Argument`, or
// to a contiguous container of `Argument` or `ArgumentView`.
class ArgumentList {
 public:
  ArgumentList() = default;
  ArgumentList(const Argument* arguments, size_t count) : owned_(arguments), size_(count) {}
  ArgumentList(const std::initializer_list<Argument>& arguments)
      : ArgumentList(arguments.begin(), arguments.size()) {}
  template <std::convertible_to<absl::Span<const Argument>> Container>
  ArgumentList(const Container& arguments)
      : ArgumentList(std::data(arguments), std::size(arguments)) {}
  template <std::convertible_to<absl::Span<const ArgumentView>> Container>
  ArgumentList(const Container& views) : views_(std::data(views)), size_(std::size(views)) {}

  size_t size() const { return size_; }
  ArgumentView operator[](size_t i) const { return views_ != nullptr ? views_[i] : owned_[i]; }

 private:
  const Argument* owned_ = nullptr;
  const ArgumentView* views_ = nullptr;
  size_t size_ = 0;
};

}  // namespace halyard

#endif  // HALYARD_ARGUMENTS_H_
