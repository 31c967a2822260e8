// Floating-point arithmetic. Approximate instructions give the host's result, which is within the
// error that PTX allows them.

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>

#include "tools/sim/cuda/ptx/instructions/form.h"

namespace halyard::sim::cuda::ptx {
namespace {

constexpr auto kAdd = [](auto a, auto b) { return a + b; };
constexpr auto kSubtract = [](auto a, auto b) { return a - b; };
constexpr auto kMultiply = [](auto a, auto b) { return a * b; };
constexpr auto kDivide = [](auto a, auto b) { return a / b; };
constexpr auto kFuse = [](auto a, auto b, auto c) { return std::fma(a, b, c); };
constexpr auto kNegate = [](auto a) { return -a; };
constexpr auto kAbsolute = [](auto a) { return std::abs(a); };
constexpr auto kReciprocal = [](auto a) { return 1 / a; };
constexpr auto kRoot = [](auto a) { return std::sqrt(a); };
constexpr auto kReciprocalRoot = [](auto a) { return 1 / std::sqrt(a); };
constexpr auto kSine = [](auto a) { return std::sin(a); };
constexpr auto kCosine = [](auto a) { return std::cos(a); };
constexpr auto kLog2 = [](auto a) { return std::log2(a); };
constexpr auto kExp2 = [](auto a) { return std::exp2(a); };
constexpr auto kTanh = [](auto a) { return std::tanh(a); };

// Unlike C's, these put -0 below +0.
constexpr auto kMinimum = [](auto a, auto b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
};
constexpr auto kMaximum = [](auto a, auto b) {
  return std::isnan(b) || a > b || (a == b && std::signbit(b)) ? a : b;
};
constexpr auto kMinimumOrNan = [](auto a, auto b) {
  return std::isunordered(a, b) ? a + b : kMinimum(a, b);
};
constexpr auto kMaximumOrNan = [](auto a, auto b) {
  return std::isunordered(a, b) ? a + b : kMaximum(a, b);
};

template <auto Operation>
constexpr auto kOfThree = [](auto a, auto b, auto c) { return Operation(Operation(a, b), c); };

// Evaluates `Operation` in the host's rounding mode of that name. The volatile accesses keep the
// compiler from moving it out of the mode.
template <auto Operation, typename T, typename... Rest>
T Directed(Rounding rounding, T first, Rest... rest) {
  if (rounding == Rounding::kNearest) return Operation(first, rest...);
  constexpr std::array kModes = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  const volatile T pinned = first;
  std::fesetround(kModes[static_cast<size_t>(rounding)]);
  const volatile T result = Operation(T{pinned}, rest...);
  std::fesetround(FE_TONEAREST);
  return result;
}

// A double is wide enough that rounding through it is harmless for 16-bit operands, except in a
// fused multiply-add. There an inexact result is made odd, so that it never passes for a tie.
template <auto Operation, typename... Doubles>
double ForHalves(Doubles... values) {
  if constexpr (sizeof...(values) == 3) {
    const double below = Directed<Operation>(Rounding::kDown, values...);
    const double above = Directed<Operation>(Rounding::kUp, values...);
    return (std::bit_cast<uint64_t>(below) & 1) != 0 ? below : above;
  } else {
    return Operation(values...);
  }
}

template <auto Operation, typename... Bits>
uint64_t Element(const Instruction& in, Bits... bits) {
  const Type type = ElementOf(in.type);
  double result = 0;
  if (type == Type::kF64) {
    result = Directed<Operation>(in.rounding, Widen(bits, type, in.flush)...);
  } else if (type == Type::kF32) {
    result = Directed<Operation>(in.rounding, static_cast<float>(Widen(bits, type, in.flush))...);
  } else {
    result = ForHalves<Operation>(Widen(bits, type, in.flush)...);
  }
  if (in.saturate) result = result > 0 ? std::min(result, 1.0) : 0;
  if (in.relu && result <= 0) result = 0;
  const uint64_t rounded = Narrow(result, type);
  return in.flush ? Flush(rounded, type) : rounded;
}

template <auto Operation, typename... Bits>
uint64_t Evaluate(const Instruction& in, Bits... bits) {
  // Nearly all arithmetic is of this kind.
  if (in.type == Type::kF32 && in.rounding == Rounding::kNearest && !in.flush && !in.saturate) {
    const float result = Operation(std::bit_cast<float>(static_cast<uint32_t>(bits))...);
    return std::isnan(result) ? 0x7fff'ffff : std::bit_cast<uint32_t>(result);
  }
  const uint64_t low = Element<Operation>(in, bits...);
  if (!IsPair(in.type)) return low;
  const uint32_t width = BitsOf(in.type) / 2;
  return low | Element<Operation>(in, (bits >> width)...) << width;
}

template <auto Operation>
const Instruction* Real(Thread& thread, const Instruction& in) {
  const uint64_t a = thread[in.slots[1]];
  uint64_t& result = thread[in.slots[0]];
  if constexpr (std::is_invocable_v<decltype(Operation), float>) {
    result = Evaluate<Operation>(in, a);
  } else if constexpr (std::is_invocable_v<decltype(Operation), float, float>) {
    result = Evaluate<Operation>(in, a, thread[in.slots[2]]);
  } else {
    result = Evaluate<Operation>(in, a, thread[in.slots[2]], thread[in.slots[3]]);
  }
  return &in + 1;
}

uint64_t CopySign(const Instruction& in, uint64_t sign, uint64_t magnitude) {
  const uint64_t mask = uint64_t{1} << (BitsOf(in.type) - 1);
  return (sign & mask) | (magnitude & ~mask);
}

template <int... Classes>
uint64_t IsOfClass(const Instruction& in, uint64_t a) {
  const double value = Widen(a, in.type);
  const bool subnormal = value != Widen(a, in.type, /*flush=*/true) && !std::isnan(value);
  const int found = subnormal ? FP_SUBNORMAL : std::fpclassify(value);
  return ((found == Classes) || ...);
}

constexpr TypeSet kF32x2 = SetOf(Type::kF32x2);
constexpr TypeSet kLongFloats = kF32 | kF64;
constexpr TypeSet kShortFloats = kF32 | kHalves | kPairs;
constexpr uint32_t kUsual = kRound | kFlush | kSaturate;

constexpr Form kForms[] = {
    {"add", kFloats | kF32x2, "daa", Real<kAdd>, kUsual},
    {"sub", kFloats | kF32x2, "daa", Real<kSubtract>, kUsual},
    {"mul", kFloats | kF32x2, "daa", Real<kMultiply>, kUsual},
    {"fma", kLongFloats | kF32x2, "daaa", Real<kFuse>, kUsual},
    {"fma", kHalves | kPairs, "daaa", Real<kFuse>, kUsual | kRelu},
    {"mad", kLongFloats, "daaa", Real<kFuse>, kUsual},
    {"div", kLongFloats, "daa", Real<kDivide>, kRound | kApproximate | kFlush},
    {"neg", kFloats, "da", Real<kNegate>, kFlush},
    {"abs", kFloats, "da", Real<kAbsolute>, kFlush},
    {"min", kFloats, "daa", Real<kMinimum>, kFlush},
    {"max", kFloats, "daa", Real<kMaximum>, kFlush},
    {"min.NaN", kShortFloats, "daa", Real<kMinimumOrNan>, kFlush},
    {"max.NaN", kShortFloats, "daa", Real<kMaximumOrNan>, kFlush},
    {"min", kF32, "daaa", Real<kOfThree<kMinimum>>, kFlush},
    {"max", kF32, "daaa", Real<kOfThree<kMaximum>>, kFlush},
    {"min.NaN", kF32, "daaa", Real<kOfThree<kMinimumOrNan>>, kFlush},
    {"max.NaN", kF32, "daaa", Real<kOfThree<kMaximumOrNan>>, kFlush},
    {"rcp", kLongFloats, "da", Real<kReciprocal>, kRound | kApproximate | kFlush},
    {"sqrt", kLongFloats, "da", Real<kRoot>, kRound | kApproximate | kFlush},
    {"rsqrt.approx", kLongFloats, "da", Real<kReciprocalRoot>, kFlush},
    {"sin.approx", kF32, "da", Real<kSine>, kFlush},
    {"cos.approx", kF32, "da", Real<kCosine>, kFlush},
    {"lg2.approx", kF32, "da", Real<kLog2>, kFlush},
    {"ex2.approx", kShortFloats, "da", Real<kExp2>, kFlush},
    {"tanh.approx", kShortFloats, "da", Real<kTanh>},
    {"copysign", kLongFloats, "daa", Compute<CopySign>},
    {"testp.finite", kLongFloats, "da", Compute<IsOfClass<FP_ZERO, FP_SUBNORMAL, FP_NORMAL>>},
    {"testp.infinite", kLongFloats, "da", Compute<IsOfClass<FP_INFINITE>>},
    {"testp.number", kLongFloats, "da",
     Compute<IsOfClass<FP_ZERO, FP_SUBNORMAL, FP_NORMAL, FP_INFINITE>>},
    {"testp.notanumber", kLongFloats, "da", Compute<IsOfClass<FP_NAN>>},
    {"testp.normal", kLongFloats, "da", Compute<IsOfClass<FP_ZERO, FP_NORMAL>>},
    {"testp.subnormal", kLongFloats, "da", Compute<IsOfClass<FP_SUBNORMAL>>},
};

}  // namespace

std::span<const Form> FloatForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
