// Small values that commands take by value.

#ifndef HALYARD_SCALAR_H_
#define HALYARD_SCALAR_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <type_traits>

namespace halyard {

// Whether bits stand for an integer or a float. `kUnknown` matches both.
enum class NumberKind : uint8_t { kUnknown, kInteger, kFloat };

// The bits of a number or an enum of 1, 2, 4 or 8 bytes. It is never converted: `2.0` is eight
// bytes and `2.0f` is four.
class Scalar {
 public:
  // A `uint16_t` is of unknown kind, since C++20 has no other type for a 16-bit float's bits.
  template <typename T>
    requires((std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(uint64_t))
  Scalar(T value)
      : Scalar(value, std::is_floating_point_v<T>   ? NumberKind::kFloat
                      : std::is_same_v<T, uint16_t> ? NumberKind::kUnknown
                                                    : NumberKind::kInteger) {}

  // Takes the bits of `value` for a number of another kind than its type says.
  template <typename T>
    requires((std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(uint64_t))
  explicit Scalar(T value, NumberKind kind) : size_bytes_(sizeof(T)), kind_(kind) {
    std::memcpy(&bits_, &value, sizeof(T));
  }

  // Reads a number whose size is known only at run time. Nothing unless that is 1, 2, 4 or 8.
  static std::optional<Scalar> FromBytes(const void* bytes, size_t size_bytes, NumberKind kind) {
    const auto load = [bytes, kind](auto bits) {
      std::memcpy(&bits, bytes, sizeof(bits));
      return Scalar(bits, kind);
    };
    if (size_bytes == 4) return load(uint32_t{0});
    if (size_bytes == 8) return load(uint64_t{0});
    if (size_bytes == 2) return load(uint16_t{0});
    if (size_bytes == 1) return load(uint8_t{0});
    return std::nullopt;
  }

  uint64_t bits() const { return bits_; }
  uint32_t size_bytes() const { return size_bytes_; }
  NumberKind kind() const { return kind_; }

 private:
  uint64_t bits_ = 0;
  uint32_t size_bytes_;
  NumberKind kind_;
};

// A count given as any integer type. The call that takes it checks its range.
class Count {
 public:
  template <std::integral T>
  constexpr Count(T value) : value_(static_cast<int64_t>(value)) {
    if (std::is_unsigned_v<T> && value_ < 0) value_ = std::numeric_limits<int64_t>::max();
  }

  constexpr int64_t value() const { return value_; }

 private:
  int64_t value_;
};

}  // namespace halyard

#endif  // HALYARD_SCALAR_H_
