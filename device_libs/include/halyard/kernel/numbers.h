// The 16-bit floats of <halyard/kernel.h>, and its dot product of bytes.

#ifndef HALYARD_KERNEL_NUMBERS_H_
#define HALYARD_KERNEL_NUMBERS_H_

#include <cstdint>

#include "halyard/kernel/bits.h"
#ifdef HALYARD_VULKAN
#include "halyard/kernel/vulkan_builtins.h"
#endif

namespace halyard::kernel {
namespace internal {

#ifdef __aarch64__
using NativeHalf = __fp16;  // g++ has _Float16 there only from version 13.
#else
using NativeHalf = _Float16;
#endif

// Whether `NativeHalf` converts with an instruction, and whether the compiler vectorizes that.
#if defined(HALYARD_INTERNAL_GPU) || defined(__aarch64__) || \
    (defined(__F16C__) && defined(__clang__))
inline constexpr bool kConvertsHalves = true;
inline constexpr bool kVectorizesHalves = true;
#elif defined(__F16C__)
inline constexpr bool kConvertsHalves = true;
inline constexpr bool kVectorizesHalves = false;
#else
inline constexpr bool kConvertsHalves = false;
inline constexpr bool kVectorizesHalves = false;
#endif

// No step has a subnormal float, which would cost some CPUs a hundred cycles.
HALYARD_INTERNAL_INLINE constexpr float PlainHalfToFloat(uint16_t bits) {
  const uint32_t shifted = static_cast<uint32_t>(static_cast<int16_t>(bits)) << 13;
  // The three set bits give infinities and NaN the exponent that they have in a float.
  const float scaled = FloatOf((shifted | 0x7000'0000) & ~kSignBit);
  // A subnormal half has no leading one. That reading is the lesser of the two only if it is right.
  const auto normal = static_cast<int32_t>(BitsOf(scaled * 0x1p-112f));
  const auto subnormal = static_cast<int32_t>(BitsOf(scaled * 0x1p-111f - 0x1p-14f));
  return FloatOf((normal < subnormal ? normal : subnormal) | (shifted & kSignBit));
}

// Returns `bits >> count`, rounded to the nearest, with ties to even.
HALYARD_INTERNAL_INLINE constexpr uint32_t ShiftAndRound(uint32_t bits, uint32_t count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

HALYARD_INTERNAL_INLINE constexpr uint16_t PlainFloatToHalf(float x) {
  const uint32_t bits = BitsOf(x) & ~kSignBit;
  const float size = FloatOf(bits);
  const uint32_t normal = ShiftAndRound(bits - (112 << 23), 13);
  // The last place of 0.5 is the spacing of subnormal halves.
  const uint32_t subnormal = BitsOf(size + 0.5f) - BitsOf(0.5f);
  const uint32_t finite = Select(size < 0x1p-14f, subnormal, normal);
  const uint32_t other = Select(size != size, 0x7e00U, 0x7c00U);
  return static_cast<uint16_t>(Select(size < 65536, finite, other) | (BitsOf(x) >> 16 & 0x8000));
}

template <bool Native>
HALYARD_INTERNAL_INLINE float WidenHalf(uint16_t bits) {
  if constexpr (Native) return __builtin_bit_cast(NativeHalf, bits);
  return PlainHalfToFloat(bits);
}

template <bool Native>
HALYARD_INTERNAL_INLINE uint16_t NarrowToHalf(float x) {
  if constexpr (Native) return __builtin_bit_cast(uint16_t, static_cast<NativeHalf>(x));
  return PlainFloatToHalf(x);
}

HALYARD_INTERNAL_INLINE uint16_t NarrowToBFloat16(float x) {
#if (defined(__NVPTX__) && __CUDA_ARCH__ >= 800) || defined(__gfx950__)
  return __builtin_bit_cast(uint16_t, static_cast<__bf16>(x));
#else
  // Rounding could turn a NaN into an infinity or a zero.
  return static_cast<uint16_t>(
      Select(x != x, BitsOf(x) >> 16 | 0x40, ShiftAndRound(BitsOf(x), 16)));
#endif
}

}  // namespace internal

// These convert as `Half` does. On x86, g++ makes each one instruction but cannot vectorize it, so
// there they suit single values, such as a block's scale, and `Half` suits loops.
HALYARD_INTERNAL_INLINE float HalfToFloat(uint16_t bits) {
  return internal::WidenHalf<internal::kConvertsHalves>(bits);
}
HALYARD_INTERNAL_INLINE uint16_t FloatToHalf(float x) {
  return internal::NarrowToHalf<internal::kConvertsHalves>(x);
}

// Storage for an IEEE half. Arithmetic is done in `float`, to which it converts exactly. A float
// rounds to the nearest half, with ties to even. Subnormals, infinities and NaN are kept.
struct Half {
  Half() = default;
  HALYARD_INTERNAL_INLINE explicit Half(float x)
      : bits(internal::NarrowToHalf<internal::kVectorizesHalves>(x)) {}
  HALYARD_INTERNAL_INLINE static constexpr Half FromBits(uint16_t bits) {
    return __builtin_bit_cast(Half, bits);
  }
  HALYARD_INTERNAL_INLINE operator float() const {
    return internal::WidenHalf<internal::kVectorizesHalves>(bits);
  }

  uint16_t bits;
};

// Storage for the upper 16 bits of a float. It converts and rounds as `Half` does.
struct BFloat16 {
  BFloat16() = default;
  HALYARD_INTERNAL_INLINE explicit BFloat16(float x) : bits(internal::NarrowToBFloat16(x)) {}
  HALYARD_INTERNAL_INLINE static constexpr BFloat16 FromBits(uint16_t bits) {
    return __builtin_bit_cast(BFloat16, bits);
  }
  HALYARD_INTERNAL_INLINE operator float() const { return internal::FloatOf(uint32_t{bits} << 16); }

  uint16_t bits;
};

// Whether `Dot4` is one instruction.
#if defined(HALYARD_VULKAN)
inline constexpr bool kHasDotProduct = HALYARD_VULKAN >= 1;
#elif defined(__NVPTX__)
inline constexpr bool kHasDotProduct = __CUDA_ARCH__ >= 610;
#elif __has_builtin(__builtin_amdgcn_sdot4) || __has_builtin(__builtin_amdgcn_sudot4)
inline constexpr bool kHasDotProduct = true;
#else
inline constexpr bool kHasDotProduct = false;
#endif

// Adds to `sum` the products of the four signed bytes of `a` with those of `b`. The sum wraps.
template <typename = void>
HALYARD_INTERNAL_INLINE int32_t Dot4(uint32_t a, uint32_t b, int32_t sum) {
#if defined(HALYARD_VULKAN) && HALYARD_VULKAN >= 1
  return static_cast<int32_t>(static_cast<uint32_t>(sum) + halyard_vulkan_sdot(a, b));
#elif defined(__NVPTX__) && __CUDA_ARCH__ >= 610
  int32_t result;
  asm("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(sum));
  return result;
#elif __has_builtin(__builtin_amdgcn_sudot4)
  return __builtin_amdgcn_sudot4(/*a_sign=*/true, a, /*b_sign=*/true, b, sum, /*clamp=*/false);
#elif __has_builtin(__builtin_amdgcn_sdot4)
  return __builtin_amdgcn_sdot4(a, b, sum, /*clamp=*/false);
#else
  auto total = static_cast<uint32_t>(sum);
#pragma GCC unroll 4
  for (uint32_t shift = 0; shift < 32; shift += 8) {
    total += static_cast<int8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  }
  return static_cast<int32_t>(total);
#endif
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_NUMBERS_H_
