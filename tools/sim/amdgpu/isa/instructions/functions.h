// What several instructions compute, whether scalar, vector, packed or atomic.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_FUNCTIONS_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_FUNCTIONS_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "tools/sim/amdgpu/isa/instructions/values.h"

namespace halyard::sim::amdgpu::isa {

template <typename T>
inline constexpr unsigned kWidth = 8 * sizeof(T);

inline constexpr auto kSame = [](auto a) { return a; };
inline constexpr auto kAdd = [](auto a, auto b) { return a + b; };
inline constexpr auto kSubtract = [](auto a, auto b) { return a - b; };
inline constexpr auto kSubtractFrom = [](auto a, auto b) { return b - a; };
inline constexpr auto kMultiply = [](auto a, auto b) { return a * b; };
inline constexpr auto kMultiplyAdd = [](auto a, auto b, auto c) { return a * b + c; };
inline constexpr auto kMultiplyLow = [](U32 a, U32 b) { return a * b; };
inline constexpr auto kMultiplyHigh = [](auto a, auto b) {
  return static_cast<U64>(I64{a}) * static_cast<U64>(I64{b}) >> 32;
};

inline constexpr auto kAddWithCarry = [](U32 a, U32 b, bool carry = false) {
  const U32 sum = a + b;
  return Flagged<U32>{sum + carry, ((sum < a) | (sum + carry < sum)) != 0};
};
inline constexpr auto kSubtractWithBorrow = [](U32 a, U32 b, bool borrow = false) {
  return Flagged<U32>{a - b - borrow, ((a < b) | (a - b < U32{borrow})) != 0};
};

inline constexpr auto kNot = [](auto a) { return ~a; };
inline constexpr auto kAnd = [](auto a, auto b) { return a & b; };
inline constexpr auto kOr = [](auto a, auto b) { return a | b; };
inline constexpr auto kXor = [](auto a, auto b) { return a ^ b; };
inline constexpr auto kXnor = [](auto a, auto b) { return ~(a ^ b); };

inline constexpr auto kShiftLeft = []<typename T>(T a, U32 by) { return a << by % kWidth<T>; };
inline constexpr auto kShiftRight = []<typename T>(T a, U32 by) { return a >> by % kWidth<T>; };
inline constexpr auto kLeftBy = [](U32 by, auto a) { return kShiftLeft(a, by); };
inline constexpr auto kRightBy = [](U32 by, auto a) { return kShiftRight(a, by); };

template <typename T>
inline constexpr auto kBitMask =
    [](U32 width, U32 first) { return kShiftLeft(kShiftLeft(T{1}, width) - 1, first); };

// Sign-extended if `T` is signed.
template <typename T>
T ExtractBits(T a, U32 first, U32 width) {
  if (width == 0) return 0;
  const unsigned unused = kWidth<T> - std::min(width, kWidth<T>);
  return static_cast<T>(kShiftRight(a, first) << unused) >> unused;
}

inline constexpr auto kReverseBits = []<typename T>(T a) {
  T reversed = 0;
  for (unsigned i = 0; i < kWidth<T>; ++i) reversed = reversed << 1 | (a >> i & 1);
  return reversed;
};
inline constexpr auto kLowestOne = [](auto a) { return a == 0 ? -1 : std::countr_zero(a); };
inline constexpr auto kHighestOne = [](auto a) { return a == 0 ? -1 : std::countl_zero(a); };
inline constexpr auto kHighestUnlikeSign = [](auto a) {
  return kHighestOne(ToBits(a < 0 ? ~a : a));
};

// Of reals, these ignore a NaN and put -0 below +0.
inline constexpr auto kMin = []<typename T>(T a, T b) {
  if constexpr (IsReal(TypeOf<T>())) {
    if (std::isnan(+a) || (a == b && std::signbit(+b))) return b;
  }
  return b < a ? b : a;
};
inline constexpr auto kMax = []<typename T>(T a, T b) {
  if constexpr (IsReal(TypeOf<T>())) {
    if (std::isnan(+a) || (a == b && std::signbit(+a))) return b;
  }
  return b > a ? b : a;
};
inline constexpr auto kMin3 = [](auto a, auto b, auto c) { return kMin(kMin(a, b), c); };
inline constexpr auto kMax3 = [](auto a, auto b, auto c) { return kMax(kMax(a, b), c); };
// Unlike `kMin3` and `kMax3`, these give a NaN if any operand is one.
template <auto kChoose>
inline constexpr auto kOrNan = []<typename T>(T a, T b, T c) -> T {
  return std::isnan(+a) || std::isunordered(+b, +c) ? T(a + b + c) : kChoose(a, b, c);
};
inline constexpr auto kMedian = []<typename T>(T a, T b, T c) {
  if constexpr (IsReal(TypeOf<T>())) {
    if (std::isnan(+a) || std::isnan(+b) || std::isnan(+c)) return kMin3(a, b, c);
  }
  return kMax(kMin(a, b), kMin(kMax(a, b), c));
};

inline constexpr auto kFma = [](auto a, auto b, auto c) { return std::fma(+a, +b, +c); };

inline F32 Flush(F32 a) {
  return std::abs(a) < std::numeric_limits<F32>::min() ? std::copysign(0.0F, a) : a;
}

template <typename T>
T Saturate(I64 value) {
  return std::clamp<I64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

// A bf16 is the upper half of an f32. These take it from the low bits, and round to nearest even.
inline F32 FromBrainFloat(U32 bits) { return FromBits<F32>(bits << 16); }
inline U16 ToBrainFloat(F32 a) {
  const U32 bits = ToBits(a);
  return (std::isnan(a) ? bits | 1U << 22 : bits + 0x7fff + Field(bits, 16, 1)) >> 16;
}

// An f16 that is subnormal becomes a zero of its sign.
inline U32 FlushHalf(U32 bits) { return (bits & 0x7c00) == 0 ? bits & 0x8000 : bits & 0xffff; }

inline U32 Pack(U32 low, U32 high) { return high << 16 | (low & 0xffff); }

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_FUNCTIONS_H_
