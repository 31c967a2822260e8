// The number types of <halyard/kernel.h>.

#ifndef HALYARD_KERNEL_NUMBERS_H_
#define HALYARD_KERNEL_NUMBERS_H_

#include <cstdint>

namespace halyard::kernel {
namespace internal {

#ifdef __aarch64__
using Half = __fp16;  // g++ has _Float16 there only from version 13.
#else
using Half = _Float16;
#endif

}  // namespace internal

inline float HalfToFloat(uint16_t bits) { return __builtin_bit_cast(internal::Half, bits); }

inline uint16_t FloatToHalf(float x) {
  return __builtin_bit_cast(uint16_t, static_cast<internal::Half>(x));
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_NUMBERS_H_
