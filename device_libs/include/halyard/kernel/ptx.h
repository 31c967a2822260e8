// <halyard/kernel.h> for NVIDIA GPUs: freestanding C++ that clang compiles to PTX.

#ifndef HALYARD_KERNEL_PTX_H_
#define HALYARD_KERNEL_PTX_H_

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): there is no C++ library.
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

extern "C" __attribute__((address_space(3), aligned(16))) char halyard_dynamic_shared[];

namespace halyard::kernel {

struct Uint3 {
  uint32_t x, y, z;
};

namespace ptx {

// The same angle in [-pi, pi], outside which the hardware's sine and cosine lose accuracy.
inline float ReduceAngle(float x) {
  constexpr float kTurnsPerRadian = 0.15915494f;
  constexpr float kTurnHigh = 6.2831855f;
  constexpr float kTurnLow = -1.7484555e-7f;
  const float turns = __builtin_rintf(x * kTurnsPerRadian);
  return __builtin_fmaf(turns, -kTurnLow, __builtin_fmaf(turns, -kTurnHigh, x));
}

}  // namespace ptx

#define HALYARD_INTERNAL_REGISTERS(name)                     \
  {static_cast<uint32_t>(__nvvm_read_ptx_sreg_##name##_x()), \
   static_cast<uint32_t>(__nvvm_read_ptx_sreg_##name##_y()), \
   static_cast<uint32_t>(__nvvm_read_ptx_sreg_##name##_z())}
inline Uint3 LocalId() { return HALYARD_INTERNAL_REGISTERS(tid); }
inline Uint3 WorkgroupId() { return HALYARD_INTERNAL_REGISTERS(ctaid); }
inline Uint3 WorkgroupSize() { return HALYARD_INTERNAL_REGISTERS(ntid); }
inline Uint3 WorkgroupCount() { return HALYARD_INTERNAL_REGISTERS(nctaid); }
#undef HALYARD_INTERNAL_REGISTERS

template <typename T>
T* DynamicShared() {
  char* bytes = halyard_dynamic_shared;
  return reinterpret_cast<T*>(bytes);
}

inline void Barrier() { __syncthreads(); }

// The pointee's type may carry the shared address space, which no value can.
auto AtomicAdd(auto* address, auto value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}

inline float Exp(float x) {
  constexpr float kLog2E = 1.442695f;
  return __nvvm_ex2_approx_f(x * kLog2E);
}

inline float Sqrt(float x) { return __nvvm_sqrt_rn_f(x); }
inline float Sin(float x) { return __nvvm_sin_approx_f(ptx::ReduceAngle(x)); }
inline float Cos(float x) { return __nvvm_cos_approx_f(ptx::ReduceAngle(x)); }

inline float HalfToFloat(uint16_t bits) { return __builtin_bit_cast(_Float16, bits); }

inline uint16_t FloatToHalf(float x) {
  return __builtin_bit_cast(uint16_t, static_cast<_Float16>(x));
}

}  // namespace halyard::kernel

#define HALYARD_GLOBAL __attribute__((visibility("protected"), used))
#define HALYARD_SHARED static __attribute__((address_space(3), loader_uninitialized))
#define HALYARD_KERNEL(name, ...) \
  extern "C" __attribute__((nvptx_kernel, visibility("protected"))) void name(__VA_ARGS__)

#endif  // HALYARD_KERNEL_PTX_H_
