// PTX's scalar types.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_TYPES_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_TYPES_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace halyard::sim::cuda::ptx {

// In the order of `kTypes`.
enum class Type : uint8_t {
  kNone,
  kPred,
  kB8,
  kB16,
  kB32,
  kB64,
  kU8,
  kU16,
  kU32,
  kU64,
  kS8,
  kS16,
  kS32,
  kS64,
  kF16,
  kBf16,
  kF16x2,
  kBf16x2,
  kTf32,
  kF32,
  kF32x2,
  kF64,
};

struct TypeInfo {
  std::string_view name;
  uint8_t bits;
};

inline constexpr auto kTypes = std::to_array<TypeInfo>({
    // clang-format off
    {"", 64},
    {"pred", 1},
    {"b8", 8},
    {"b16", 16},
    {"b32", 32},
    {"b64", 64},
    {"u8", 8},
    {"u16", 16},
    {"u32", 32},
    {"u64", 64},
    {"s8", 8},
    {"s16", 16},
    {"s32", 32},
    {"s64", 64},
    {"f16", 16},
    {"bf16", 16},
    {"f16x2", 32},
    {"bf16x2", 32},
    {"tf32", 32},
    {"f32", 32},
    {"f32x2", 64},
    {"f64", 64},
    // clang-format on
});

constexpr uint32_t BitsOf(Type type) { return kTypes[static_cast<size_t>(type)].bits; }
constexpr uint32_t BytesOf(Type type) { return BitsOf(type) / 8; }
constexpr bool IsSigned(Type type) { return type >= Type::kS8 && type <= Type::kS64; }
constexpr bool IsFloat(Type type) { return type >= Type::kF16; }

// What a pair holds two of; any other type is its own element.
constexpr Type ElementOf(Type type) {
  if (type == Type::kF16x2) return Type::kF16;
  if (type == Type::kF32x2) return Type::kF32;
  return type == Type::kBf16x2 ? Type::kBf16 : type;
}

constexpr bool IsPair(Type type) { return ElementOf(type) != type; }

constexpr std::optional<Type> FindType(std::string_view name) {
  for (size_t i = 1; i < kTypes.size(); ++i) {
    if (kTypes[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

// A register's bits above the width of its type mean nothing, so whatever depends on them reads
// the register through one of these.
constexpr uint64_t ZeroExtend(uint64_t bits, Type type) {
  const uint32_t unused = 64 - BitsOf(type);
  return bits << unused >> unused;
}

constexpr uint64_t Extend(uint64_t bits, Type type) {
  const uint32_t unused = 64 - BitsOf(type);
  if (IsSigned(type)) return static_cast<int64_t>(bits << unused) >> unused;
  return ZeroExtend(bits, type);
}

// Holds every value of every integer type.
__extension__ using Int128 = __int128;

constexpr Int128 ValueOf(uint64_t bits, Type type) {
  if (IsSigned(type)) return static_cast<int64_t>(Extend(bits, type));
  return ZeroExtend(bits, type);
}

constexpr uint64_t Saturate(Int128 value, Type type) {
  const Int128 limit = Int128{1} << (BitsOf(type) - (IsSigned(type) ? 1 : 0));
  const Int128 least = IsSigned(type) ? -limit : 0;
  if (value < least) return static_cast<uint64_t>(least);
  return static_cast<uint64_t>(value < limit ? value : limit - 1);
}

constexpr uint64_t AlignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_TYPES_H_
