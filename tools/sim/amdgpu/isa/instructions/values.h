// The C++ types in which the table states an instruction's operands.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_VALUES_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_VALUES_H_

#include <bit>
#include <cstdint>
#include <type_traits>

#include "tools/sim/amdgpu/isa/instruction.h"

namespace halyard::sim::amdgpu::isa {

using U16 = uint16_t;
using I16 = int16_t;
using U32 = uint32_t;
using I32 = int32_t;
using U64 = uint64_t;
using I64 = int64_t;
using F32 = float;
using F64 = double;

// Arithmetic on it is done in `double`, which is wide enough that rounding twice changes nothing.
class F16 {
 public:
  F16() = default;
  F16(double value);        // NOLINT(google-explicit-constructor)
  operator double() const;  // NOLINT(google-explicit-constructor)

 private:
  uint16_t bits_ = 0;
};

enum HalfPair : uint32_t {};
enum BrainFloatPair : uint32_t {};
enum LaneNumber : uint32_t {};
enum OpcodeNumber : uint32_t {};

// A result with a carry or another condition.
template <typename T>
struct Flagged {
  T value;
  bool flag;
};

template <typename T>
using Unary = T(T);
template <typename T>
using Binary = T(T, T);
template <typename T>
using Ternary = T(T, T, T);

template <typename T>
constexpr Type TypeOf() {
  if (std::is_same_v<T, bool>) return Type::kFlag;
  if (std::is_same_v<T, LaneNumber>) return Type::kLane;
  if (std::is_same_v<T, OpcodeNumber>) return Type::kOpcode;
  if (std::is_same_v<T, F16>) return Type::kHalf;
  if (std::is_same_v<T, HalfPair>) return Type::kHalfPair;
  if (std::is_same_v<T, BrainFloatPair>) return Type::kBrainFloatPair;
  if (std::is_same_v<T, F32>) return Type::kFloat;
  if (std::is_same_v<T, F64>) return Type::kDouble;
  if (std::is_same_v<T, U64>) return Type::kUnsigned64;
  if (std::is_same_v<T, I64>) return Type::kSigned64;
  return sizeof(T) == 2 ? Type::kInt16 : Type::kInt32;
}

template <typename T>
using BitsOf =
    std::conditional_t<sizeof(T) == 8, U64, std::conditional_t<sizeof(T) == 4, U32, U16>>;

template <typename T>
T FromBits(uint64_t bits) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

template <typename T>
BitsOf<T> ToBits(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_VALUES_H_
