// The shape and the arguments of a dispatch.

#ifndef HALYARD_LAUNCH_H_
#define HALYARD_LAUNCH_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "halyard/fwd.h"
#include "halyard/ref.h"
#include "halyard/scalar.h"

namespace halyard {

// Counts along three axes; those left out are 1.
struct Extent {
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Extent(X x, Y y = 1, Z z = 1) : x(x), y(y), z(z) {}

  Count x, y, z;
};

// Workgroup counts that the device reads when the dispatch runs: three `uint32_t` at a 4-aligned
// address. A zero means no work. They must be within `Limits::max_workgroups` and
// `max_grid_size`. A driver that notices otherwise fails the queue, or loses the device.
struct Indirect {
  explicit Indirect(Ref counts) : counts(std::move(counts)) {}

  Ref counts;
};

// How many workgroups run: `{x}`, `{x, y}`, `{x, y, z}` or `Indirect(ref)`.
class Workgroups {
 public:
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  Workgroups(X x, Y y = 1, Z z = 1) : value_(Extent(x, y, z)) {}
  Workgroups(Extent counts) : value_(counts) {}
  Workgroups(Indirect counts) : value_(std::move(counts)) {}

 private:
  friend struct internal::Access;

  std::variant<Extent, Indirect> value_;
};

// Invocations in each workgroup: `{x}`, `{x, y}` or `{x, y, z}`. Left out, it is the size that the
// kernel declares, or else the size that it declares in another variant of its bundle, or else 1.
// If those other variants disagree, it must be given.
class WorkgroupSize {
 public:
  WorkgroupSize() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  WorkgroupSize(X x, Y y = 1, Z z = 1) : value_(Extent(x, y, z)) {}
  WorkgroupSize(Extent size) : value_(size) {}

 private:
  friend struct internal::Access;

  std::optional<Extent> value_;
};

struct Launch {
  Workgroups workgroups = {1};
  WorkgroupSize workgroup_size = {};
  // Workgroup memory on top of what the kernel declares.
  Count shared_memory_bytes = 0;
  // Memory that the kernel reaches only by address, to be kept alive like its arguments.
  absl::InlinedVector<Ref, 1> uses = {};
  // Names this one dispatch in traces, errors and race reports.
  std::string label = {};
};

// One argument of a kernel: a reference, `nullptr`, a scalar, or `Bytes(pod)`. It owns its value.
class Argument {
 public:
  template <std::convertible_to<Ref> T>
  Argument(T&& ref) : value_(std::in_place_type<Ref>, std::forward<T>(ref)) {}
  template <std::convertible_to<Scalar> T>
  Argument(T scalar) : value_(std::in_place_type<Scalar>, scalar) {}

 private:
  friend struct internal::Access;
  friend Argument Bytes(std::span<const std::byte> bytes);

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

    const std::byte* data() const { return large_.empty() ? small_ : large_.data(); }
    size_t size() const { return large_.empty() ? small_size_ : large_.size(); }

   private:
    size_t small_size_ = 0;
    std::byte small_[64];
    std::vector<std::byte> large_;
  };

  explicit Argument(std::in_place_type_t<Blob> type, std::span<const std::byte> bytes)
      : value_(type, bytes) {}

  std::variant<Ref, Scalar, Blob> value_;
};

// A by-value argument with a copy of these bytes.
inline Argument Bytes(std::span<const std::byte> bytes) {
  return Argument(std::in_place_type<Argument::Blob>, bytes);
}

// A by-value argument with a copy of a struct or an array. Pointers and views are not taken, since
// their own bytes are never what is meant.
template <typename T>
  requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
           (!std::ranges::range<T> || std::is_aggregate_v<T>))
Argument Bytes(const T& pod) {
  return Bytes(std::span<const std::byte>(std::as_bytes(std::span(&pod, 1))));
}

}  // namespace halyard

#endif  // HALYARD_LAUNCH_H_
