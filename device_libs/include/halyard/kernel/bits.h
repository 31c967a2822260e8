// What the headers of the kernel library share. Not for kernel authors.

#ifndef HALYARD_KERNEL_BITS_H_
#define HALYARD_KERNEL_BITS_H_

#include <cstdint>

// g++ inlines no other function into a kernel that has floating-point options of its own.
#define HALYARD_INTERNAL_INLINE [[gnu::always_inline]] inline

#if defined(HALYARD_VULKAN) || defined(__NVPTX__) || defined(__AMDGCN__)
#define HALYARD_INTERNAL_GPU
#endif

namespace halyard::kernel::internal {

template <typename Item>
Item CopyOf(Item value);

// `Item` without const, volatile, or the address space that `HALYARD_SHARED` gives it.
template <typename Item>
using Value = decltype(CopyOf(*static_cast<Item*>(nullptr)));

inline constexpr uint32_t kSignBit = 0x8000'0000;
inline constexpr uint32_t kInfinityBits = 0x7f80'0000;
inline constexpr float kInfinity = __builtin_bit_cast(float, kInfinityBits);
inline constexpr float kNan = __builtin_bit_cast(float, 0x7fc0'0000);

HALYARD_INTERNAL_INLINE constexpr uint32_t BitsOf(float x) {
  return __builtin_bit_cast(uint32_t, x);
}
HALYARD_INTERNAL_INLINE constexpr float FloatOf(uint32_t bits) {
  return __builtin_bit_cast(float, bits);
}

// Returns `condition ? a : b`. g++ turns that operator into a branch, and then does not vectorize
// the loop if either side has floating-point arithmetic.
HALYARD_INTERNAL_INLINE constexpr uint32_t Select(bool condition, uint32_t a, uint32_t b) {
#ifdef __clang__
  return condition ? a : b;
#else
  const uint32_t mask = -static_cast<uint32_t>(condition);
  return (a & mask) | (b & ~mask);
#endif
}

HALYARD_INTERNAL_INLINE constexpr float Select(bool condition, float a, float b) {
  return FloatOf(Select(condition, BitsOf(a), BitsOf(b)));
}

}  // namespace halyard::kernel::internal

#endif  // HALYARD_KERNEL_BITS_H_
