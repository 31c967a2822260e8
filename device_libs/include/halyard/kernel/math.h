// The maths of <halyard/kernel.h>. docs/kernel-library.md has each function's accuracy and special
// values in one table.
//
// Most functions are templates only so that a program's own function of the same name is preferred
// under `using namespace halyard::kernel`. They use builtins, since <cmath> would take names such
// as `y0` and `gamma` from kernels and globals.

#ifndef HALYARD_KERNEL_MATH_H_
#define HALYARD_KERNEL_MATH_H_

#include <cstdint>

#include "halyard/kernel/bits.h"
#include "halyard/kernel/plain_math.h"
#ifdef HALYARD_VULKAN
#include "halyard/kernel/vulkan_builtins.h"
#endif

namespace halyard::kernel {
namespace internal {

inline constexpr float kLog2E = 1.442695f;
inline constexpr float kLn2 = 0.6931472f;
inline constexpr float kTurnsPerRadian = 0.15915494f;

// The same angle in about [-pi, pi], outside which the hardware's sine and cosine lose accuracy.
// This is exact only with a fused multiply-add.
HALYARD_INTERNAL_INLINE float ReduceByTurns(float x) {
  constexpr float kTurnHigh = 6.2831855f;
  constexpr float kTurnLow = -1.7484555e-7f;
  const float turns = __builtin_rintf(x * kTurnsPerRadian);
  return __builtin_fmaf(turns, -kTurnLow, __builtin_fmaf(turns, -kTurnHigh, x));
}

// Each target's best form of the functions that the others are built on.
namespace native {
#if defined(HALYARD_VULKAN)

// Vulkan leaves logarithms and roots undefined from zero down, and promises only 11 bits of a sine.
HALYARD_INTERNAL_INLINE float Exp2(float x) { return halyard_vulkan_exp2(x); }
HALYARD_INTERNAL_INLINE float Log2(float x) {
  // A device may compare a subnormal as positive, and yet have no logarithm for it.
  return WithSpecialLogarithms(x, x < 0x1p-126f ? -kInfinity : halyard_vulkan_log2(x));
}
HALYARD_INTERNAL_INLINE float Sin(float x) { return PlainSin(x); }
HALYARD_INTERNAL_INLINE float Cos(float x) { return PlainCos(x); }
HALYARD_INTERNAL_INLINE float Reciprocal(float x) { return 1 / x; }
HALYARD_INTERNAL_INLINE float Sqrt(float x) { return CorrectedSqrt<halyard_vulkan_inversesqrt>(x); }
HALYARD_INTERNAL_INLINE float Rsqrt(float x) {
  return x > 0 ? halyard_vulkan_inversesqrt(x) : x == 0 ? __builtin_copysignf(kInfinity, x) : kNan;
}

#elif defined(__NVPTX__)

HALYARD_INTERNAL_INLINE float Exp2(float x) { return __nvvm_ex2_approx_ftz_f(x); }
HALYARD_INTERNAL_INLINE float Log2(float x) { return __nvvm_lg2_approx_f(x); }
HALYARD_INTERNAL_INLINE float Sin(float x) { return __nvvm_sin_approx_f(ReduceByTurns(x)); }
HALYARD_INTERNAL_INLINE float Cos(float x) { return __nvvm_cos_approx_f(ReduceByTurns(x)); }
HALYARD_INTERNAL_INLINE float Reciprocal(float x) { return __nvvm_rcp_approx_ftz_f(x); }
HALYARD_INTERNAL_INLINE float Sqrt(float x) { return __nvvm_sqrt_rn_f(x); }
HALYARD_INTERNAL_INLINE float Rsqrt(float x) { return __nvvm_rsqrt_approx_ftz_f(x); }

#elif defined(__AMDGCN__)

HALYARD_INTERNAL_INLINE float Exp2(float x) { return __builtin_amdgcn_exp2f(x); }
HALYARD_INTERNAL_INLINE float Log2(float x) { return __builtin_log2f(x); }
HALYARD_INTERNAL_INLINE float Sin(float x) {
  return __builtin_amdgcn_sinf(ReduceByTurns(x) * kTurnsPerRadian);
}
HALYARD_INTERNAL_INLINE float Cos(float x) {
  return __builtin_amdgcn_cosf(ReduceByTurns(x) * kTurnsPerRadian);
}
HALYARD_INTERNAL_INLINE float Reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
HALYARD_INTERNAL_INLINE float Sqrt(float x) { return __builtin_sqrtf(x); }
HALYARD_INTERNAL_INLINE float Rsqrt(float x) { return __builtin_amdgcn_rsqf(x); }

#else

HALYARD_INTERNAL_INLINE float Floor(float x);
HALYARD_INTERNAL_INLINE float Exp2(float x) { return PlainExp2<Floor>(x); }
HALYARD_INTERNAL_INLINE float Log2(float x) { return PlainLog2(x); }
HALYARD_INTERNAL_INLINE float Sin(float x) { return PlainSin(x); }
HALYARD_INTERNAL_INLINE float Cos(float x) { return PlainCos(x); }
HALYARD_INTERNAL_INLINE float Reciprocal(float x) { return 1 / x; }
HALYARD_INTERNAL_INLINE float Sqrt(float x) { return __builtin_sqrtf(x); }
HALYARD_INTERNAL_INLINE float Rsqrt(float x) { return 1 / __builtin_sqrtf(x); }

#endif

// x86 has no rounding instruction before SSE4.1, and g++ vectorizes only that to the nearest.
#if defined(__x86_64__) && !(defined(__SSE4_1__) && defined(__clang__))
#ifdef __SSE4_1__
HALYARD_INTERNAL_INLINE float RoundEven(float x) { return __builtin_rintf(x); }
#else
HALYARD_INTERNAL_INLINE float RoundEven(float x) { return PlainRoundEven(x); }
#endif
HALYARD_INTERNAL_INLINE float Floor(float x) {
  const float nearest = RoundEven(x);
  return nearest - Select(nearest > x, 1.0f, 0.0f);
}
HALYARD_INTERNAL_INLINE float Ceil(float x) { return -Floor(-x); }
HALYARD_INTERNAL_INLINE float Trunc(float x) {
  return __builtin_copysignf(Floor(__builtin_fabsf(x)), x);
}
#else
HALYARD_INTERNAL_INLINE float RoundEven(float x) { return __builtin_rintf(x); }
HALYARD_INTERNAL_INLINE float Floor(float x) { return __builtin_floorf(x); }
HALYARD_INTERNAL_INLINE float Ceil(float x) { return __builtin_ceilf(x); }
HALYARD_INTERNAL_INLINE float Trunc(float x) { return __builtin_truncf(x); }
#endif

// On x86, g++ calls the library for `fmaxf`, and vectorizes a search for the greatest value only in
// the form that it gives a comparison under these options.
#if defined(__x86_64__) && !defined(__clang__)
[[gnu::optimize("finite-math-only",
                "no-signed-zeros")]] HALYARD_INTERNAL_INLINE float Min(float a, float b) {
  return a < b ? a : b;
}
[[gnu::optimize("finite-math-only", "no-signed-zeros")]] HALYARD_INTERNAL_INLINE float Max(
    float a, float b) {
  return a > b ? a : b;
}
#else
HALYARD_INTERNAL_INLINE float Min(float a, float b) { return __builtin_fminf(a, b); }
HALYARD_INTERNAL_INLINE float Max(float a, float b) { return __builtin_fmaxf(a, b); }
#endif

}  // namespace native
}  // namespace internal

// These take two numbers of one type. If one is NaN, the result may be either.
template <typename Item, typename Another>
  requires(__is_same(Item, Another))
HALYARD_INTERNAL_INLINE Item Min(Item a, Another b) {
  if constexpr (__is_same(Item, float)) return internal::native::Min(a, b);
  return b < a ? b : a;
}

template <typename Item, typename Another>
  requires(__is_same(Item, Another))
HALYARD_INTERNAL_INLINE Item Max(Item a, Another b) {
  if constexpr (__is_same(Item, float)) return internal::native::Max(a, b);
  return a < b ? b : a;
}

// The least value of a signed integer type is returned as it is.
template <typename Item, typename... None>
  requires(sizeof...(None) == 0)
HALYARD_INTERNAL_INLINE Item Abs(Item x, None...) {
  if constexpr (__is_same(Item, double)) {
    return __builtin_fabs(x);
  } else if constexpr (requires { x % 2; }) {
    return x < 0 ? static_cast<Item>(0 - static_cast<uint64_t>(x)) : x;
  } else {
    return static_cast<Item>(__builtin_fabsf(x));
  }
}

// Returns `a * b + c`, rounded once. Vulkan, and a CPU without the instruction, may round twice.
template <typename = void>
HALYARD_INTERNAL_INLINE float Fma(float a, float b, float c) {
#if defined(__x86_64__) && !defined(__FMA__)
  return a * b + c;
#else
  return __builtin_fmaf(a, b, c);
#endif
}

// These are exact, and keep the sign of a zero. `Round` takes ties away from zero.
template <typename = void>
HALYARD_INTERNAL_INLINE float Floor(float x) {
  return internal::native::Floor(x);
}
template <typename = void>
HALYARD_INTERNAL_INLINE float Ceil(float x) {
  return internal::native::Ceil(x);
}
template <typename = void>
HALYARD_INTERNAL_INLINE float Trunc(float x) {
  return internal::native::Trunc(x);
}
template <typename = void>
HALYARD_INTERNAL_INLINE float RoundEven(float x) {
  return internal::native::RoundEven(x);
}
template <typename = void>
HALYARD_INTERNAL_INLINE float Round(float x) {
  // Adding 0.5 itself would carry the float just below 0.5 up to 1.
  return __builtin_copysignf(Floor(internal::Magnitude(x) + 0.49999997f), x);
}

// Correctly rounded.
HALYARD_INTERNAL_INLINE float Sqrt(float x) { return internal::native::Sqrt(x); }

// With a relative error under 3e-7. A subnormal argument may count as zero.
template <typename = void>
HALYARD_INTERNAL_INLINE float Rsqrt(float x) {
  return internal::native::Rsqrt(x);
}

// With a relative error under 4e-7. A subnormal result may be zero.
template <typename = void>
HALYARD_INTERNAL_INLINE float Exp2(float x) {
  return internal::native::Exp2(x);
}

// With a relative error under 4e-7 + 1e-7 |x|, and so under 1e-5. A subnormal result may be zero.
HALYARD_INTERNAL_INLINE float Exp(float x) { return Exp2(x * internal::kLog2E); }

// With an error under 5e-7, which is relative if the result is beyond 1 and -1.
template <typename = void>
HALYARD_INTERNAL_INLINE float Log2(float x) {
  return internal::native::Log2(x);
}
template <typename = void>
HALYARD_INTERNAL_INLINE float Log(float x) {
  return Log2(x) * internal::kLn2;
}

// With an error under 2e-6, up to 4,000,000 radians.
HALYARD_INTERNAL_INLINE float Sin(float x) { return internal::native::Sin(x); }
HALYARD_INTERNAL_INLINE float Cos(float x) { return internal::native::Cos(x); }

// With a relative error under 4e-7 + 2e-7 |log2(result)|, and the special values of C's `pow`.
// A subnormal result may be zero.
template <typename = void>
HALYARD_INTERNAL_INLINE float Pow(float x, float y) {
  using internal::Select;
  const float base = __builtin_fabsf(x);
  const float size = Select((base == 1) | (y == 0), 1.0f, Exp2(y * internal::PlainLog2(base)));
  const bool whole = RoundEven(y) == y;
  const bool odd = whole & (RoundEven(y * 0.5f) != y * 0.5f);
  const bool undefined = (x < 0) & (base < internal::kInfinity) & !whole;
  const uint32_t sign = internal::BitsOf(x) & Select(odd, internal::kSignBit, 0U);
  return Select(undefined, internal::kNan, internal::FloatOf(internal::BitsOf(size) | sign));
}

// With a relative error under 6e-7. NVIDIA's instruction for it has only 11 bits.
template <typename = void>
HALYARD_INTERNAL_INLINE float Tanh(float x) {
  const float size = __builtin_fabsf(x);
  const float square = x * x;
  // (tanh(x) / x - 1) / x^2 for x in [0, 0.625].
  const float rest = internal::Polynomial(square, -0.33333284f, 0.13331486f, -0.053743172f,
                                          0.020649709f, -0.005716203f);
  const float near = rest * square * size + size;
  const float decay = Exp2(size * (-2 * internal::kLog2E));
  const float far = 1 - 2 * decay * internal::native::Reciprocal(1 + decay);
  return __builtin_copysignf(internal::Select(size < 0.625f, near, far), x);
}

// With a relative error under 6e-7.
template <typename = void>
HALYARD_INTERNAL_INLINE float Erf(float x) {
  const float size = __builtin_fabsf(x);
  // erf(x) / x for x in [0, 1].
  const float slope = internal::Polynomial(x * x, 1.1283791f, -0.37612242f, 0.11279441f,
                                           -0.026688848f, 0.004889928f, -0.0005513453f);
  // log2(1 - erf(1 + d)) for d in [0, 3], beyond which the result rounds to 1.
  const float logarithm =
      internal::Polynomial(internal::Select(size > 4, 3.0f, size - 1), -2.6684167f, -3.807215f,
                           -1.2165029f, -0.059226573f, 0.013058365f, -0.0016714007f);
  return __builtin_copysignf(internal::Select(size < 1, slope * size, 1 - Exp2(logarithm)), x);
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_MATH_H_
