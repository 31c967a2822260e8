// Floating-point arithmetic. What hardware approximates is correctly rounded here, or nearly.

#include <cmath>
#include <limits>
#include <numbers>

#include "tools/sim/amdgpu/isa/instructions/division.h"
#include "tools/sim/amdgpu/isa/instructions/vector.h"

namespace halyard::sim::amdgpu::isa {
namespace {

constexpr auto kTruncate = [](auto a) { return std::trunc(+a); };
constexpr auto kCeiling = [](auto a) { return std::ceil(+a); };
constexpr auto kNearest = [](auto a) { return std::nearbyint(+a); };
constexpr auto kFloor = [](auto a) { return std::floor(+a); };
constexpr auto kReciprocal = [](double a) { return 1 / a; };
constexpr auto kRoot = [](double a) { return std::sqrt(a); };
constexpr auto kReciprocalRoot = [](double a) { return 1 / std::sqrt(a); };
constexpr auto kPowerOfTwo = [](double a) { return std::exp2(a); };
constexpr auto kLogarithm = [](double a) { return std::log2(a); };
constexpr auto kScale = [](auto a, int exponent) { return std::ldexp(+a, exponent); };

// Angles are in turns.
double Radians(double turns) { return 2 * std::numbers::pi * std::remainder(turns, 1); }
constexpr auto kSine = [](double a) { return std::sin(Radians(a)); };
constexpr auto kCosine = [](double a) { return std::cos(Radians(a)); };

// Below one, even where the difference would round to it.
constexpr auto kFraction = []<typename T>(T a) {
  const T fraction = a - std::floor(+a);
  return fraction == 1 ? FromBits<T>(ToBits(fraction) - 1) : fraction;
};

constexpr auto kMantissa = [](auto a) {
  int exponent = 0;
  return std::frexp(+a, &exponent);
};
constexpr auto kExponent = [](auto a) {
  return std::isfinite(+a) && a != 0 ? std::ilogb(+a) + 1 : 0;
};

// The 32-bit transcendental and unfused instructions have no subnormals, whatever the mode.
template <typename Function>
auto Flushing(Function /*function*/) {
  return [](F32 a) { return Flush(static_cast<F32>(Function()(Flush(a)))); };
}
constexpr auto kUnfused = [](F32 a, F32 b, F32 c) {
  return Flush(Flush(Flush(a) * Flush(b)) + Flush(c));
};
constexpr auto kUnfusedHalves = [](F16 a, F16 b, F16 c) { return F16(a * b) + c; };
constexpr auto kZeroWins = [](F32 a, F32 b) { return a == 0 || b == 0 ? 0 : a * b; };

constexpr auto kDivisionScale = [](auto a, auto b, auto c) { return DivisionScale(a, b, c); };
constexpr auto kDivisionFma = [](auto a, auto b, auto c, bool d) {
  return DivisionFma(a, b, c, d);
};
constexpr auto kDivisionFixUp = [](auto a, auto b, auto c) { return DivisionFixUp(+a, +b, +c); };

void AddFloats(const VectorSection& vop1, const VectorSection& vop2, const VectorSection& vop3) {
  vop1.Add<Unary<F32>>(27, "v_fract_f32", kFraction);
  vop1.Add<Unary<F32>>(28, "v_trunc_f32", kTruncate);
  vop1.Add<Unary<F32>>(29, "v_ceil_f32", kCeiling);
  vop1.Add<Unary<F32>>(30, "v_rndne_f32", kNearest);
  vop1.Add<Unary<F32>>(31, "v_floor_f32", kFloor);
  vop1.Add<Unary<F32>>(32, "v_exp_f32", Flushing(kPowerOfTwo));
  vop1.Add<Unary<F32>>(33, "v_log_f32", Flushing(kLogarithm));
  vop1.Add<Unary<F32>>(34, "v_rcp_f32", Flushing(kReciprocal));
  vop1.Add<Unary<F32>>(35, "v_rcp_iflag_f32", Flushing(kReciprocal));
  vop1.Add<Unary<F32>>(36, "v_rsq_f32", Flushing(kReciprocalRoot));
  vop1.Add<Unary<F32>>(39, "v_sqrt_f32", Flushing(kRoot));
  vop1.Add<Unary<F32>>(41, "v_sin_f32", kSine);
  vop1.Add<Unary<F32>>(42, "v_cos_f32", kCosine);
  vop1.Add<I32(F32)>(51, "v_frexp_exp_i32_f32", kExponent);
  vop1.Add<Unary<F32>>(52, "v_frexp_mant_f32", kMantissa);
  vop2.Add<Binary<F32>>(1, "v_add_f32", kAdd);
  vop2.Add<Binary<F32>>(2, "v_sub_f32", kSubtract);
  vop2.Add<Binary<F32>>(3, "v_subrev_f32", kSubtractFrom);
  vop2.Add<Binary<F32>>(4, "v_mul_legacy_f32", kZeroWins).Until(Target::kGfx908);
  vop2.Add<Binary<F32>>(5, "v_mul_f32", kMultiply);
  vop2.Add<Binary<F32>>(10, "v_min_f32", kMin);
  vop2.Add<Binary<F32>>(11, "v_max_f32", kMax);
  vop2.Add<Ternary<F32>>(22, "v_mac_f32", kUnfused)
      .With(Operands::kAccumulate)
      .Until(Target::kGfx90a);
  vop2.Add<Ternary<F32>>(23, "v_madmk_f32", kUnfused)
      .With(Operands::kLiteralSecond)
      .Until(Target::kGfx90a);
  vop2.Add<Ternary<F32>>(24, "v_madak_f32", kUnfused)
      .With(Operands::kLiteralThird)
      .Until(Target::kGfx90a);
  vop2.Add<Ternary<F32>>(23, "v_fmamk_f32", kFma)
      .With(Operands::kLiteralSecond)
      .Since(Target::kGfx942);
  vop2.Add<Ternary<F32>>(24, "v_fmaak_f32", kFma)
      .With(Operands::kLiteralThird)
      .Since(Target::kGfx942);
  vop2.Add<Ternary<F32>>(59, "v_fmac_f32", kFma).With(Operands::kAccumulate);
  vop3.Add<Ternary<F32>>(449, "v_mad_f32", kUnfused).Until(Target::kGfx90a);
  vop3.Add<Ternary<F32>>(459, "v_fma_f32", kFma);
  vop3.Add<Ternary<F32>>(464, "v_min3_f32", kMin3);
  vop3.Add<Ternary<F32>>(467, "v_max3_f32", kMax3);
  vop3.Add<Ternary<F32>>(470, "v_med3_f32", kMedian);
  vop3.Add<Ternary<F32>>(478, "v_div_fixup_f32", kDivisionFixUp);
  vop3.Add<Flagged<F32>(F32, F32, F32)>(480, "v_div_scale_f32", kDivisionScale);
  vop3.Add<F32(F32, F32, F32, bool)>(482, "v_div_fmas_f32", kDivisionFma);
  vop3.Add<F32(F32, I32)>(648, "v_ldexp_f32", kScale);
  vop3.Add<Binary<F32>>(673, "v_mul_legacy_f32", kZeroWins).Since(Target::kGfx90a);
  vop3.Add<Ternary<F32>>(680, "v_minimum3_f32", kOrNan<kMin3>).Since(Target::kGfx950);
  vop3.Add<Ternary<F32>>(681, "v_maximum3_f32", kOrNan<kMax3>).Since(Target::kGfx950);
}

void AddDoubles(const VectorSection& vop1, const VectorSection& vop2, const VectorSection& vop3) {
  vop1.Add<Unary<F64>>(23, "v_trunc_f64", kTruncate);
  vop1.Add<Unary<F64>>(24, "v_ceil_f64", kCeiling);
  vop1.Add<Unary<F64>>(25, "v_rndne_f64", kNearest);
  vop1.Add<Unary<F64>>(26, "v_floor_f64", kFloor);
  vop1.Add<Unary<F64>>(37, "v_rcp_f64", kReciprocal);
  vop1.Add<Unary<F64>>(38, "v_rsq_f64", kReciprocalRoot);
  vop1.Add<Unary<F64>>(40, "v_sqrt_f64", kRoot);
  vop1.Add<I32(F64)>(48, "v_frexp_exp_i32_f64", kExponent);
  vop1.Add<Unary<F64>>(49, "v_frexp_mant_f64", kMantissa);
  vop1.Add<Unary<F64>>(50, "v_fract_f64", kFraction);
  vop2.Add<Ternary<F64>>(4, "v_fmac_f64", kFma).With(Operands::kAccumulate).Since(Target::kGfx90a);
  vop3.Add<Ternary<F64>>(460, "v_fma_f64", kFma);
  vop3.Add<Ternary<F64>>(479, "v_div_fixup_f64", kDivisionFixUp);
  vop3.Add<Flagged<F64>(F64, F64, F64)>(481, "v_div_scale_f64", kDivisionScale);
  vop3.Add<F64(F64, F64, F64, bool)>(483, "v_div_fmas_f64", kDivisionFma);
  vop3.Add<Binary<F64>>(640, "v_add_f64", kAdd);
  vop3.Add<Binary<F64>>(641, "v_mul_f64", kMultiply);
  vop3.Add<Binary<F64>>(642, "v_min_f64", kMin);
  vop3.Add<Binary<F64>>(643, "v_max_f64", kMax);
  vop3.Add<F64(F64, I32)>(644, "v_ldexp_f64", kScale);
}

void AddHalves(const VectorSection& vop1, const VectorSection& vop2, const VectorSection& vop3) {
  vop1.Add<Unary<F16>>(61, "v_rcp_f16", kReciprocal);
  vop1.Add<Unary<F16>>(62, "v_sqrt_f16", kRoot);
  vop1.Add<Unary<F16>>(63, "v_rsq_f16", kReciprocalRoot);
  vop1.Add<Unary<F16>>(64, "v_log_f16", kLogarithm);
  vop1.Add<Unary<F16>>(65, "v_exp_f16", kPowerOfTwo);
  vop1.Add<Unary<F16>>(66, "v_frexp_mant_f16", kMantissa);
  vop1.Add<I16(F16)>(67, "v_frexp_exp_i16_f16", kExponent);
  vop1.Add<Unary<F16>>(68, "v_floor_f16", kFloor);
  vop1.Add<Unary<F16>>(69, "v_ceil_f16", kCeiling);
  vop1.Add<Unary<F16>>(70, "v_trunc_f16", kTruncate);
  vop1.Add<Unary<F16>>(71, "v_rndne_f16", kNearest);
  vop1.Add<Unary<F16>>(72, "v_fract_f16", kFraction);
  vop1.Add<Unary<F16>>(73, "v_sin_f16", kSine);
  vop1.Add<Unary<F16>>(74, "v_cos_f16", kCosine);
  vop2.Add<Binary<F16>>(31, "v_add_f16", kAdd);
  vop2.Add<Binary<F16>>(32, "v_sub_f16", kSubtract);
  vop2.Add<Binary<F16>>(33, "v_subrev_f16", kSubtractFrom);
  vop2.Add<Binary<F16>>(34, "v_mul_f16", kMultiply);
  vop2.Add<Ternary<F16>>(35, "v_mac_f16", kUnfusedHalves).With(Operands::kAccumulate);
  vop2.Add<Ternary<F16>>(36, "v_madmk_f16", kUnfusedHalves).With(Operands::kLiteralSecond);
  vop2.Add<Ternary<F16>>(37, "v_madak_f16", kUnfusedHalves).With(Operands::kLiteralThird);
  vop2.Add<Binary<F16>>(45, "v_max_f16", kMax);
  vop2.Add<Binary<F16>>(46, "v_min_f16", kMin);
  vop2.Add<F16(F16, I16)>(51, "v_ldexp_f16", kScale);
  vop3.Add<Ternary<F16>>(490, "v_mad_legacy_f16", kUnfusedHalves);
  vop3.Add<Ternary<F16>>(494, "v_fma_legacy_f16", kFma);
  vop3.Add<Ternary<F16>>(495, "v_div_fixup_legacy_f16", kDivisionFixUp);
  vop3.Add<Ternary<F16>>(500, "v_min3_f16", kMin3);
  vop3.Add<Ternary<F16>>(503, "v_max3_f16", kMax3);
  vop3.Add<Ternary<F16>>(506, "v_med3_f16", kMedian);
  vop3.Add<Ternary<F16>>(515, "v_mad_f16", kUnfusedHalves);
  vop3.Add<Ternary<F16>>(518, "v_fma_f16", kFma);
  vop3.Add<Ternary<F16>>(519, "v_div_fixup_f16", kDivisionFixUp);
}

}  // namespace

void AddReals(Table& table) {
  for (const auto add : {AddFloats, AddDoubles, AddHalves}) {
    add({table, Encoding::kVop1}, {table, Encoding::kVop2}, {table, Encoding::kVop3});
  }
}

}  // namespace halyard::sim::amdgpu::isa
