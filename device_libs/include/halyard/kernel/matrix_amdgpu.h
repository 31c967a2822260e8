// `Matrix` on AMD's matrix cores: MFMA from gfx908 to gfx950, and WMMA on gfx11 and gfx12 with
// waves of 32. Not for kernel authors.
//
// In every instruction used here, lane L works on line L % 16 of A and of B, and has part of column
// L % 16 of the sum. A and B are laid out alike, and a sum does not depend on the order of k. So a
// lane takes consecutive words of its line, whichever k the instruction holds them to be.

#ifndef HALYARD_KERNEL_MATRIX_AMDGPU_H_
#define HALYARD_KERNEL_MATRIX_AMDGPU_H_

#include <cstdint>

#include "halyard/kernel/matrix_base.h"
#include "halyard/kernel/numbers.h"
#include "halyard/kernel/subgroup.h"

#if __has_builtin(__builtin_amdgcn_mfma_f32_16x16x16f16)
#define HALYARD_INTERNAL_MATRIX_CORES 9
#elif defined(__GFX11__) && __has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32)
#define HALYARD_INTERNAL_MATRIX_CORES 11
// gfx1250 has other instructions, though clang offers it these builtins.
#elif (defined(__gfx1200__) || defined(__gfx1201__) || defined(__gfx12_generic__)) && \
    __has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12)
#define HALYARD_INTERNAL_MATRIX_CORES 12
#endif

#ifdef HALYARD_INTERNAL_MATRIX_CORES
namespace halyard::kernel::internal::matrix {

template <>
inline constexpr bool kHasUnits<Half> = true;
template <>
inline constexpr bool kHasUnits<BFloat16> = true;
template <>
inline constexpr bool kHasUnits<int8_t> = true;

template <typename Item, uint32_t Count>
using Registers = Item __attribute__((ext_vector_type(Count)));

// Consecutive words, as the type that a builtin takes.
template <typename Operand>
[[gnu::always_inline]] inline Operand As(const uint32_t* words) {
  Operand operand;
  __builtin_memcpy(&operand, words, sizeof(operand));
  return operand;
}

// Each family has the words of a line that a lane holds, the layout of a sum, and `Product`.
#if HALYARD_INTERNAL_MATRIX_CORES == 9
inline constexpr uint32_t kOwnWords = 2;

struct SumLayout {
  static constexpr uint32_t kCount = 4;
  static uint32_t Row(uint32_t i) { return LaneId() / 16 * 4 + i; }
  static uint32_t Column(uint32_t /*i*/) { return LaneId() % 16; }
};

template <typename Item>
[[gnu::always_inline]] inline auto Product(const uint32_t* a, const uint32_t* b, auto c) {
  if constexpr (__is_same(Item, Half)) {
    using Packed = Registers<_Float16, 4>;
    return __builtin_amdgcn_mfma_f32_16x16x16f16(As<Packed>(a), As<Packed>(b), c, 0, 0, 0);
  } else if constexpr (__is_same(Item, BFloat16)) {
#ifdef __gfx908__
    using Packed = Registers<int16_t, 2>;
    c = __builtin_amdgcn_mfma_f32_16x16x8bf16(As<Packed>(a), As<Packed>(b), c, 0, 0, 0);
    return __builtin_amdgcn_mfma_f32_16x16x8bf16(As<Packed>(a + 1), As<Packed>(b + 1), c, 0, 0, 0);
#else
    using Packed = Registers<int16_t, 4>;
    return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(As<Packed>(a), As<Packed>(b), c, 0, 0, 0);
#endif
  } else {
#if defined(__gfx908__) || defined(__gfx90a__)
    c = __builtin_amdgcn_mfma_i32_16x16x16i8(As<int32_t>(a), As<int32_t>(b), c, 0, 0, 0);
    return __builtin_amdgcn_mfma_i32_16x16x16i8(As<int32_t>(a + 1), As<int32_t>(b + 1), c, 0, 0, 0);
#else
    return __builtin_amdgcn_mfma_i32_16x16x32_i8(As<int64_t>(a), As<int64_t>(b), c, 0, 0, 0);
#endif
  }
}

#elif HALYARD_INTERNAL_MATRIX_CORES == 11
inline constexpr uint32_t kOwnWords = 8;  // Both halves of the wave have all of A and B.

struct SumLayout {
  static constexpr uint32_t kCount = 8;
  static uint32_t Row(uint32_t i) { return 2 * i + LaneId() / 16; }
  static uint32_t Column(uint32_t /*i*/) { return LaneId() % 16; }
};

template <typename Item>
[[gnu::always_inline]] inline auto Product(const uint32_t* a, const uint32_t* b, auto c) {
  if constexpr (__is_same(Item, Half)) {
    using Packed = Registers<_Float16, 16>;
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(As<Packed>(a), As<Packed>(b), c);
  } else if constexpr (__is_same(Item, BFloat16)) {
    using Packed = Registers<int16_t, 16>;
    return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(As<Packed>(a), As<Packed>(b), c);
  } else {
    using Packed = Registers<int32_t, 4>;
    HALYARD_UNROLL for (uint32_t i = 0; i < kOwnWords; i += 4) {
      c = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(/*signed=*/true, As<Packed>(a + i),
                                                     /*signed=*/true, As<Packed>(b + i), c,
                                                     /*clamp=*/false);
    }
    return c;
  }
}

#else
inline constexpr uint32_t kOwnWords = 4;

struct SumLayout {
  static constexpr uint32_t kCount = 8;
  static uint32_t Row(uint32_t i) { return LaneId() / 16 * 8 + i; }
  static uint32_t Column(uint32_t /*i*/) { return LaneId() % 16; }
};

template <typename Item>
[[gnu::always_inline]] inline auto Product(const uint32_t* a, const uint32_t* b, auto c) {
  if constexpr (__is_same(Item, Half)) {
    using Packed = Registers<_Float16, 8>;
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(As<Packed>(a), As<Packed>(b), c);
  } else if constexpr (__is_same(Item, BFloat16)) {
    using Packed = Registers<int16_t, 8>;
    return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(As<Packed>(a), As<Packed>(b), c);
  } else {
    using Packed = Registers<int32_t, 2>;
    HALYARD_UNROLL for (uint32_t i = 0; i < kOwnWords; i += 2) {
      c = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(
          /*signed=*/true, As<Packed>(a + i), /*signed=*/true, As<Packed>(b + i), c,
          /*clamp=*/false);
    }
    return c;
  }
}
#endif

template <typename Item, MatrixUse Use>
struct OnUnits {
  [[gnu::always_inline]] void Zero() { *this = {}; }

  [[gnu::always_inline]] void Load(auto view) {
    const uint32_t first = LaneId() / 16 * kOwnWords % kLineWords;
    view.template ReadWords<kOwnWords>(LaneId() % 16, first, words);
  }

  uint32_t words[kOwnWords];
};

template <typename Item>
struct OnUnits<Item, MatrixUse::kSum> : SumRegisters<Element<Item, MatrixUse::kSum>, SumLayout> {
  [[gnu::always_inline]] void MulAdd(const OnUnits<Item, MatrixUse::kA>& a,
                                     const OnUnits<Item, MatrixUse::kB>& b) {
    using Sums = Registers<Element<Item, MatrixUse::kSum>, SumLayout::kCount>;
    const Sums sums = Product<Item>(a.words, b.words, __builtin_bit_cast(Sums, this->sums));
    __builtin_memcpy(this->sums, &sums, sizeof(sums));
  }
};

}  // namespace halyard::kernel::internal::matrix
#undef HALYARD_INTERNAL_MATRIX_CORES
#endif  // HALYARD_INTERNAL_MATRIX_CORES

#endif  // HALYARD_KERNEL_MATRIX_AMDGPU_H_
