// Conversions between types, and between address spaces.

#include <algorithm>
#include <cmath>

#include "tools/sim/cuda/ptx/instructions/form.h"

namespace halyard::sim::cuda::ptx {
namespace {

double RoundToIntegral(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kZero:
      return std::trunc(value);
    case Rounding::kDown:
      return std::floor(value);
    case Rounding::kUp:
      return std::ceil(value);
    default:
      return std::nearbyint(value);
  }
}

// Here `.ftz` concerns single precision only.
double Source(const Instruction& in, uint64_t a) {
  const double value = Widen(a, in.source_type, in.flush && in.source_type == Type::kF32);
  return in.to_integral ? RoundToIntegral(value, in.rounding) : value;
}

uint64_t IntegerFromInteger(const Instruction& in, uint64_t a) {
  if (in.saturate) return Saturate(ValueOf(a, in.source_type), in.type);
  return Extend(Extend(a, in.source_type), in.type);
}

uint64_t IntegerFromFloat(const Instruction& in, uint64_t a) {
  const double value = Source(in, a);
  if (std::isnan(value)) {
    const bool wide = in.source_type == Type::kF64 || BitsOf(in.type) == 64;
    return wide ? Extend(uint64_t{1} << (BitsOf(in.type) - 1), in.type) : 0;
  }
  return Saturate(static_cast<Int128>(std::clamp(value, -0x1p65, 0x1p65)), in.type);
}

uint64_t FloatFromInteger(const Instruction& in, uint64_t a) {
  const Int128 value = ValueOf(a, in.source_type);
  return NarrowInteger(in.saturate ? std::clamp<Int128>(value, 0, 1) : value, in.type, in.rounding);
}

uint64_t FloatFromFloat(const Instruction& in, uint64_t a) {
  double value = Source(in, a);
  if (in.saturate) value = value > 0 ? std::min(value, 1.0) : 0;
  if (in.relu && value <= 0) value = 0;
  const Type type = ElementOf(in.type);
  uint64_t bits = Narrow(value, type, in.rounding);
  if (type == Type::kTf32) bits <<= kTf32UnusedBits;
  if (in.finite && std::isinf(Widen(bits, type))) {
    bits -= type == Type::kTf32 ? 1 << kTf32UnusedBits : 1;
  }
  return in.flush && in.type == Type::kF32 ? Flush(bits, in.type) : bits;
}

// Setting the last bit of a finite f32 turns a tie into a value that rounds away from zero.
uint64_t Tf32AwayFromTies(const Instruction& in, uint64_t a) {
  return FloatFromFloat(in, std::isfinite(Widen(a, Type::kF32)) ? a | 1 : a);
}

uint64_t PairFromFloats(const Instruction& in, uint64_t upper, uint64_t lower) {
  return FloatFromFloat(in, upper) << 16 | FloatFromFloat(in, lower);
}

uint64_t ToGeneric(const Instruction& in, uint64_t a) {
  return in.space == Space::kGlobal ? a : WindowOf(in.space) + static_cast<uint32_t>(a);
}

uint64_t FromGeneric(const Instruction& in, uint64_t a) { return a - WindowOf(in.space); }

uint64_t IsInSpace(const Instruction& in, uint64_t a) {
  if (in.space == Space::kGlobal) return a < WindowOf(Space::kShared);
  return a >> 32 == WindowOf(in.space) >> 32;
}

constexpr TypeSet kWhole = kInt8 | kIntegers;
constexpr TypeSet kReal = kHalves | kF32 | kF64;
constexpr uint32_t kClamps = kFlush | kSaturate;

constexpr Form kForms[] = {
    {"cvt", kWhole, "da", Compute<IntegerFromInteger>, kSaturate, kWhole},
    {"cvt", kWhole, "da", Compute<IntegerFromFloat>, kRoundToIntegral | kClamps, kReal},
    {"cvt", kReal, "da", Compute<FloatFromInteger>, kRound | kClamps, kWhole},
    {"cvt", kReal, "da", Compute<FloatFromFloat>, kRound | kClamps | kRelu | kFinite, kReal},
    {"cvt", kReal, "da", Compute<FloatFromFloat>, kRoundToIntegral | kClamps, kReal},
    {"cvt", kPairs, "daa", Compute<PairFromFloats>, kRound | kRelu | kFinite, kF32},
    {"cvt", kTf32, "da", Compute<FloatFromFloat>, kRound | kRelu | kFinite, kF32},
    {"cvt.rna", kTf32, "da", Compute<Tf32AwayFromTies>, kFinite, kF32},
    {"cvta", kAddresses, "da", Compute<ToGeneric>, kSpace},
    {"cvta.to", kAddresses, "da", Compute<FromGeneric>, kSpace},
    {"isspacep", kUntyped, "da", Compute<IsInSpace>, kSpace},
};

}  // namespace

std::span<const Form> ConversionForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
