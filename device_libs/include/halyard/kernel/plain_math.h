// Maths in plain arithmetic, for the targets that lack an instruction. Not for kernel authors.
//
// The functions have no branches, calls or tables, so that compilers vectorize the loops that use
// them. They need no fused multiply-add. They also stay right if the compiler reassociates: where
// the order of two additions matters, an integer operation or a `Select` stands between them.
// Each polynomial is a minimax fit over the range that its comment gives.

#ifndef HALYARD_KERNEL_PLAIN_MATH_H_
#define HALYARD_KERNEL_PLAIN_MATH_H_

#include <cstdint>

#include "halyard/kernel/bits.h"

namespace halyard::kernel::internal {

// The coefficients start with the constant.
template <typename... Rest>
HALYARD_INTERNAL_INLINE float Polynomial([[maybe_unused]] float x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return Polynomial(x, rest...) * x + first;
  }
}

// Unlike `fabsf`, this is never dropped, so an addition after it cannot merge with one before it.
HALYARD_INTERNAL_INLINE float Magnitude(float x) { return FloatOf(BitsOf(x) & ~kSignBit); }

HALYARD_INTERNAL_INLINE float PlainRoundEven(float x) {
  // The last place of this number is 1, and no greater float has a fraction.
  constexpr float kWhole = 0x1p23f;
  const float size = Magnitude(x);
  const auto whole = static_cast<int32_t>(BitsOf(size + kWhole) - BitsOf(kWhole));
  return Select(size < kWhole, __builtin_copysignf(static_cast<float>(whole), x), x);
}

template <float (*Floor)(float)>
HALYARD_INTERNAL_INLINE float PlainExp2(float x) {
  // At these limits the exponent is that of an infinity or of a zero. A NaN passes both.
  x = Select(x > 128, 128.0f, x);
  x = Select(x < -127, -127.0f, x);
  const float whole = Floor(x);
  // Adding this number leaves the biased exponent in the low bits.
  constexpr float kBias = 0x1p23f + 127;
  // 2^f for f in [0, 1].
  return FloatOf(BitsOf(whole + kBias) << 23) * Polynomial(x - whole, 1.0f, 0.6931513f, 0.24016444f,
                                                           0.055799928f, 0.00901701f,
                                                           0.0018671396f);
}

// Returns `logarithm` if `x` is positive and finite, or else the logarithm of `x`.
HALYARD_INTERNAL_INLINE float WithSpecialLogarithms(float x, float logarithm) {
  const float finite = Select(x < kInfinity, logarithm, x);
  return Select(x > 0, finite, Select(x == 0, -kInfinity, kNan));
}

// Unlike a GPU's instruction, this keeps its relative accuracy near 1.
HALYARD_INTERNAL_INLINE float PlainLog2(float x) {
  constexpr uint32_t kRootOfHalf = BitsOf(0.70710677f);
  // The bits of a subnormal, as an integer, are its value times 2^149.
  const uint32_t normalized =
      BitsOf(static_cast<float>(static_cast<int32_t>(BitsOf(x)))) - (149 << 23);
  const uint32_t offset = Select(x < 0x1p-126f, normalized, BitsOf(x)) - kRootOfHalf;
  const auto exponent = static_cast<float>(static_cast<int32_t>(offset) >> 23);
  const float f = FloatOf((offset & 0x7f'ffff) + kRootOfHalf) - 1;
  // log2(1 + f) / f for 1 + f in [sqrt(0.5), sqrt(2)].
  const float slope = Polynomial(f, 1.442695f, -0.7213474f, 0.480909f, -0.36070052f, 0.28795245f,
                                 -0.23901615f, 0.21549211f, -0.20678112f, 0.12580463f);
  return WithSpecialLogarithms(x, slope * f + exponent);
}

// An angle less a whole number of half turns.
struct ReducedAngle {
  float radians;  // In [-2.08, 2.08].
  uint32_t sign;  // `kSignBit` if the number of half turns is odd.
};

// Reduces the magnitude of `x`. Its whole radians are counted in units of 2^-32 turns, so that
// whole turns fall away exactly when the integer wraps. A finite `x` from 2^31 counts as zero.
HALYARD_INTERNAL_INLINE ReducedAngle ReduceByHalfTurns(float x) {
  constexpr uint32_t kUnitsPerRadian = 683'565'276;
  constexpr float kUnitsPerRadianRest = -0.4235684f;
  constexpr float kRadiansPerUnit = 1.4629181e-9f;
  constexpr uint32_t kQuarterTurn = 1U << 30;
  const float size = __builtin_fabsf(x);
  const bool fits = size < 0x1p31f;
  const auto whole = static_cast<int32_t>(Select(fits, size, 0.0f));
  const float beyond = Select(size < kInfinity, 0.0f, kNan);
  const float fraction = Select(fits, size - static_cast<float>(whole), beyond);
  const uint32_t units = static_cast<uint32_t>(whole) * kUnitsPerRadian +
                         static_cast<int32_t>(static_cast<float>(whole) * kUnitsPerRadianRest);
  const uint32_t half_turn = (units + kUnitsPerRadian / 2 + kQuarterTurn) & kSignBit;
  const auto rest = static_cast<float>(static_cast<int32_t>(units - half_turn));
  return {rest * kRadiansPerUnit + fraction, half_turn};
}

HALYARD_INTERNAL_INLINE float PlainSin(float x) {
  const ReducedAngle angle = ReduceByHalfTurns(x);
  const float size = __builtin_fabsf(angle.radians);
  const float square = size * size;
  // (sin(a) / a - 1) / a^2 for a in [0, 2.08].
  const float rest =
      Polynomial(square, -0.16666666f, 0.008333307f, -0.0001983879f, 2.7452163e-6f, -2.296581e-8f);
  const float sine = rest * square * size + size;
  const uint32_t sign = (BitsOf(x) ^ BitsOf(angle.radians) ^ angle.sign) & kSignBit;
  return FloatOf(BitsOf(Select(sine > 1, 1.0f, sine)) ^ sign);
}

HALYARD_INTERNAL_INLINE float PlainCos(float x) {
  const ReducedAngle angle = ReduceByHalfTurns(x);
  // cos(a) for a in [0, 2.08].
  const float cosine = Polynomial(angle.radians * angle.radians, 1.0f, -0.49999994f, 0.04166645f,
                                  -0.0013886485f, 2.4686045e-5f, -2.5040936e-7f);
  return FloatOf(BitsOf(cosine) ^ angle.sign);
}

// Returns the correctly rounded root, given a reciprocal root that is good to 16 ULP on [1, 4).
template <float (*Estimate)(float)>
HALYARD_INTERNAL_INLINE float CorrectedSqrt(float x) {
  const uint32_t bits = BitsOf(x);
  // The exponent is biased by 127 + 150 here, which keeps that of a subnormal positive.
  const bool subnormal = bits < BitsOf(0x1p-126f);
  const uint32_t normal = Select(subnormal, BitsOf(static_cast<float>(bits)), bits);
  const uint32_t exponent = (normal >> 23) + Select(subnormal, 1U, 150U);
  const uint32_t doubled = ~exponent & 1;
  const uint32_t significand = ((normal & 0x7f'ffff) | 1U << 23) << doubled;

  // The result's significand is the nearest integer to the root of `significand << 23`. The squares
  // wrap, but their difference is small enough to be exact.
  const auto scaled = static_cast<float>(significand);
  const float reciprocal = Estimate(scaled * 0x1p-23f);
  const uint32_t square = significand << 23;
  auto root = static_cast<uint32_t>(scaled * reciprocal);
  const auto shortfall = static_cast<float>(static_cast<int32_t>(square - root * root));
  root += static_cast<int32_t>(__builtin_floorf(shortfall * reciprocal * 0x1p-24f));
  root += static_cast<int32_t>(square - root * root) > static_cast<int32_t>(root);

  const uint32_t positive = (((exponent - 1) / 2 - 12) << 23) + root;
  const uint32_t other = Select(bits > kSignBit, BitsOf(kNan), bits);
  return FloatOf(Select(bits - 1 < kInfinityBits - 1, positive, other));
}

}  // namespace halyard::kernel::internal

#endif  // HALYARD_KERNEL_PLAIN_MATH_H_
