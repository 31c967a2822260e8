// The maths of <halyard/kernel.h>.

#ifndef HALYARD_KERNEL_MATH_H_
#define HALYARD_KERNEL_MATH_H_

#ifdef HALYARD_VULKAN
#include "halyard/kernel/vulkan_builtins.h"
#endif

namespace halyard::kernel {
namespace internal {

inline constexpr float kTurnsPerRadian = 0.15915494f;
inline constexpr float kLog2E = 1.442695f;

// The same angle in [-pi, pi], outside which the hardware's sine and cosine lose accuracy.
inline float ReduceAngle(float x) {
  constexpr float kTurnHigh = 6.2831855f;
  constexpr float kTurnLow = -1.7484555e-7f;
  const float turns = __builtin_rintf(x * kTurnsPerRadian);
  return __builtin_fmaf(turns, -kTurnLow, __builtin_fmaf(turns, -kTurnHigh, x));
}

}  // namespace internal

#if defined(HALYARD_VULKAN)
inline float Exp(float x) { return halyard_vulkan_exp2(x * internal::kLog2E); }
inline float Sqrt(float x) { return halyard_vulkan_sqrt(x); }
inline float Sin(float x) { return halyard_vulkan_sin(internal::ReduceAngle(x)); }
inline float Cos(float x) { return halyard_vulkan_cos(internal::ReduceAngle(x)); }

#elif defined(__NVPTX__)
inline float Exp(float x) { return __nvvm_ex2_approx_f(x * internal::kLog2E); }
inline float Sqrt(float x) { return __nvvm_sqrt_rn_f(x); }
inline float Sin(float x) { return __nvvm_sin_approx_f(internal::ReduceAngle(x)); }
inline float Cos(float x) { return __nvvm_cos_approx_f(internal::ReduceAngle(x)); }

#elif defined(__AMDGCN__)
inline float Sqrt(float x) { return __builtin_sqrtf(x); }
inline float Exp(float x) { return __builtin_exp2f(x * internal::kLog2E); }

// The instructions take turns.
inline float Sin(float x) {
  return __builtin_amdgcn_sinf(internal::ReduceAngle(x) * internal::kTurnsPerRadian);
}

inline float Cos(float x) {
  return __builtin_amdgcn_cosf(internal::ReduceAngle(x) * internal::kTurnsPerRadian);
}

#else
// Builtins, since <cmath> would take names such as `y0` and `gamma` from kernels and globals.
inline float Exp(float x) { return __builtin_expf(x); }
inline float Sqrt(float x) { return __builtin_sqrtf(x); }
inline float Sin(float x) { return __builtin_sinf(x); }
inline float Cos(float x) { return __builtin_cosf(x); }

#endif

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_MATH_H_
