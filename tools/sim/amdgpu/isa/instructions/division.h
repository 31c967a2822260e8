// The three instructions round which compilers build a correctly rounded division: one scales the
// operands away from the subnormals, one scales the quotient back, and one settles the special
// cases.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_DIVISION_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_DIVISION_H_

#include <cmath>
#include <limits>

#include "tools/sim/amdgpu/isa/instructions/values.h"

namespace halyard::sim::amdgpu::isa {

template <typename Real>
struct DivisionLimits : std::numeric_limits<Real> {
  static constexpr int kScale = sizeof(Real) == 4 ? 64 : 128;
  static constexpr int kLargeGap = sizeof(Real) == 4 ? 96 : 768;

  static int BiasedExponent(Real value) {
    return static_cast<int>(ToBits(std::abs(value)) >> (std::numeric_limits<Real>::digits - 1));
  }
};

// `value` is one of the other two. The flag says that the quotient must be scaled back.
template <typename Real>
Flagged<Real> DivisionScale(Real value, Real denominator, Real numerator) {
  using Limits = DivisionLimits<Real>;
  if (numerator == 0 || denominator == 0) return {Limits::quiet_NaN(), false};
  const Real up = value * std::ldexp(Real{1}, Limits::kScale);
  const Real down = value * std::ldexp(Real{1}, -Limits::kScale);
  const int numerator_exponent = Limits::BiasedExponent(numerator);
  if (numerator_exponent - Limits::BiasedExponent(denominator) >= Limits::kLargeGap) {
    return {value == denominator ? up : value, true};
  }
  if (std::abs(denominator) < Limits::min()) return {up, false};
  const bool tiny_reciprocal = std::abs(1 / denominator) < Limits::min();
  const bool tiny_quotient = std::abs(numerator / denominator) <= Limits::min();
  if (tiny_reciprocal && tiny_quotient) return {value == denominator ? down : value, true};
  if (tiny_reciprocal) return {down, false};
  if (tiny_quotient) return {value == numerator ? up : value, true};
  return {numerator_exponent <= Limits::digits ? up : value, false};
}

// Rounds once, even into the subnormals.
template <typename Real>
Real DivisionFma(Real a, Real b, Real quotient, bool scaled) {
  using Limits = DivisionLimits<Real>;
  const Real sum = std::fma(a, b, quotient);
  if (!scaled) return sum;
  if (std::abs(quotient) >= 1) return std::ldexp(sum, Limits::kScale);
  const Real result = std::ldexp(sum, -Limits::kScale);
  const Real dropped = std::abs(std::ldexp(result, Limits::kScale) - sum);
  const Real error = std::fma(a, b, quotient - sum);
  if (error == 0 || dropped != std::ldexp(Limits::denorm_min(), Limits::kScale - 1)) return result;
  // Rounding the sum made a tie where there was none.
  return std::ldexp(std::nextafter(sum, std::copysign(Limits::infinity(), error)), -Limits::kScale);
}

template <typename Real>
Real DivisionFixUp(Real quotient, Real denominator, Real numerator) {
  using Limits = DivisionLimits<Real>;
  const auto special = [](Real value) { return value == 0 || !std::isfinite(value); };
  if (special(numerator) || special(denominator)) return numerator / denominator;
  const int gap = Limits::BiasedExponent(numerator) - Limits::BiasedExponent(denominator);
  Real magnitude = std::isnan(quotient) ? Limits::infinity() : std::abs(quotient);
  if (gap < Limits::min_exponent - Limits::digits - 1) magnitude = 0;
  return std::signbit(numerator) == std::signbit(denominator) ? magnitude : -magnitude;
}

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_DIVISION_H_
