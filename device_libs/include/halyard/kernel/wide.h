// The wide loads and stores of <halyard/kernel.h>.

#ifndef HALYARD_KERNEL_WIDE_H_
#define HALYARD_KERNEL_WIDE_H_

#include <cstdint>

#include "halyard/kernel/bits.h"
#include "halyard/kernel/numbers.h"

namespace halyard::kernel {

// `Extent` neighbouring elements. `Extent` and the size of `Item` are powers of two.
template <typename Item, uint32_t Extent>
struct alignas(sizeof(Item) * Extent < 16 ? sizeof(Item) * Extent : 16) Wide {
  static_assert(Extent != 0 && (sizeof(Item) * Extent & (sizeof(Item) * Extent - 1)) == 0,
                "the size of a Wide must be a power of two");

  HALYARD_INTERNAL_INLINE constexpr Item& operator[](uint32_t i) { return elements[i]; }
  HALYARD_INTERNAL_INLINE constexpr const Item& operator[](uint32_t i) const { return elements[i]; }

  Item elements[Extent];
};

namespace internal {

// The most that one instruction loads.
#if defined(__AVX512F__)
inline constexpr uint32_t kWidestBytes = 64;
#elif defined(__AVX__)
inline constexpr uint32_t kWidestBytes = 32;
#else
inline constexpr uint32_t kWidestBytes = 16;
#endif

// The size of the pieces in which `Bytes` are moved.
template <uint32_t Bytes>
inline constexpr uint32_t kPieceBytes = Bytes < kWidestBytes ? Bytes : kWidestBytes;

template <typename Item, uint32_t Bytes>
struct NativeVector {
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on a dependent alias.
  typedef Item Type __attribute__((vector_size(Bytes)));
};

// Returns an integer or a vector of words, whose size and alignment are `Bytes`.
template <uint32_t Bytes>
auto BitsOfSize() {
  if constexpr (Bytes == 1) return uint8_t{};
  if constexpr (Bytes == 2) return uint16_t{};
  if constexpr (Bytes == 4) return uint32_t{};
  if constexpr (Bytes > 4) return typename NativeVector<uint32_t, Bytes>::Type{};
}

// Copies a `Wide` of `Bytes`. A plain `memcpy` would be split up by how the elements are used.
template <uint32_t Bytes>
HALYARD_INTERNAL_INLINE void CopyWide(void* to, const void* from) {
  constexpr uint32_t kPiece = kPieceBytes<Bytes>;
#ifdef HALYARD_INTERNAL_GPU
  // The type states the alignment, since the optimizer may drop an assumption about the pointer.
  struct [[gnu::may_alias]] Piece {
    decltype(BitsOfSize<kPiece>()) bits;
  };
#pragma GCC unroll 16
  for (uint32_t i = 0; i < Bytes / kPiece; ++i) {
    static_cast<Piece*>(to)[i].bits = static_cast<const Piece*>(from)[i].bits;
  }
#else
  if constexpr (kPiece <= 4) {
    __builtin_memcpy(to, from, kPiece);
  } else {
#pragma GCC unroll 16
    for (uint32_t offset = 0; offset < Bytes; offset += kPiece) {
      typename NativeVector<uint32_t, kPiece>::Type piece;
      __builtin_memcpy(&piece, static_cast<const char*>(from) + offset, kPiece);
      __builtin_memcpy(static_cast<char*>(to) + offset, &piece, kPiece);
    }
  }
#endif
}

// Converts one piece.
template <uint32_t Count, typename Item>
HALYARD_INTERNAL_INLINE void WidenPiece(float* to, const Item* from) {
#if defined(__AVX2__) && defined(__F16C__) && !defined(__clang__)
  // g++ does not find these instructions by itself.
  if constexpr (Count >= 8 && (__is_same(Item, Half) || __is_same(Item, BFloat16))) {
    typename NativeVector<int16_t, 2 * Count>::Type bits;
    __builtin_memcpy(&bits, from, sizeof(bits));
    typename NativeVector<int32_t, 4 * Count>::Type words;
    if constexpr (Count == 8 && __is_same(Item, Half)) {
      words = __builtin_bit_cast(decltype(words), __builtin_ia32_vcvtph2ps256(bits));
    } else if constexpr (Count == 8) {
      words = __builtin_ia32_pmovzxwd256(bits) << 16;
    } else if constexpr (__is_same(Item, Half)) {
      constexpr int kCurrentRounding = 4;
      const typename NativeVector<float, 4 * Count>::Type unused = {};
      words = __builtin_bit_cast(
          decltype(words), __builtin_ia32_vcvtph2ps512_mask(bits, unused, -1, kCurrentRounding));
    } else {
      words = __builtin_ia32_pmovzxwd512_mask(bits, decltype(words){}, -1) << 16;
    }
    __builtin_memcpy(to, &words, sizeof(words));
    return;
  }
#endif
  if constexpr (__is_same(Item, float)) return CopyWide<4 * Count>(to, from);
#pragma GCC unroll 16
  for (uint32_t i = 0; i < Count; ++i) to[i] = static_cast<float>(from[i]);
}

}  // namespace internal

// These move `Extent` elements with as few instructions as can be, in a buffer or in workgroup
// memory. The address must be a multiple of their size in all, or of 16 if that is less.
template <uint32_t Extent, typename Item>
HALYARD_INTERNAL_INLINE Wide<internal::Value<Item>, Extent> LoadWide(Item* from) {
  const internal::Value<Item>* plain = from;
  Wide<internal::Value<Item>, Extent> wide;
  internal::CopyWide<sizeof(wide)>(&wide, plain);
  return wide;
}

template <typename Item, uint32_t Extent>
HALYARD_INTERNAL_INLINE void StoreWide(Item* to, const Wide<internal::Value<Item>, Extent>& wide) {
  internal::Value<Item>* plain = to;
  internal::CopyWide<sizeof(wide)>(plain, &wide);
}

// These do the same, and convert each element to or from `float`.
template <uint32_t Extent, typename Item>
HALYARD_INTERNAL_INLINE Wide<float, Extent> LoadFloats(Item* from) {
#ifdef HALYARD_INTERNAL_GPU
  const auto stored = LoadWide<Extent>(from);
#else
  const Item* stored = from;
#endif
  constexpr uint32_t kCount = internal::kPieceBytes<4 * Extent> / 4;
  Wide<float, Extent> floats;
#pragma GCC unroll 16
  for (uint32_t i = 0; i < Extent; i += kCount)
    internal::WidenPiece<kCount>(&floats[i], &stored[i]);
  return floats;
}

template <typename Item, uint32_t Extent>
HALYARD_INTERNAL_INLINE void StoreFloats(Item* to, const Wide<float, Extent>& floats) {
  Wide<internal::Value<Item>, Extent> stored;
  for (uint32_t i = 0; i < Extent; ++i) stored[i] = static_cast<internal::Value<Item>>(floats[i]);
  StoreWide(to, stored);
}

// Starts bringing the 64 bytes round `address` into a CPU's caches, or into the L2 cache of
// NVIDIA's GPUs under `cuda`. Elsewhere it does nothing. The address need not be valid.
template <typename Item>
HALYARD_INTERNAL_INLINE void Prefetch([[maybe_unused]] Item* address) {
#ifndef HALYARD_INTERNAL_GPU
  __builtin_prefetch(address);
#elif defined(__NVPTX__)
  asm volatile("prefetch.L2 [%0];" : : "l"(address));
#endif
}

// Returns `a[i] * b[i] + c[i]` for each `i`, which may be rounded once or twice.
template <uint32_t Extent>
HALYARD_INTERNAL_INLINE Wide<float, Extent> Fma(const Wide<float, Extent>& a,
                                                const Wide<float, Extent>& b,
                                                const Wide<float, Extent>& c) {
  constexpr uint32_t kPiece = internal::kPieceBytes<4 * Extent>;
  Wide<float, Extent> result;
#pragma GCC unroll 16
  for (uint32_t i = 0; i < Extent; i += kPiece / 4) {
    typename internal::NativeVector<float, kPiece>::Type x, y, z;
    __builtin_memcpy(&x, &a[i], kPiece);
    __builtin_memcpy(&y, &b[i], kPiece);
    __builtin_memcpy(&z, &c[i], kPiece);
    z = x * y + z;
    __builtin_memcpy(&result[i], &z, kPiece);
  }
  return result;
}

// Returns the sum of the elements.
template <uint32_t Extent>
HALYARD_INTERNAL_INLINE float Sum(const Wide<float, Extent>& wide) {
  if constexpr (Extent == 1) {
    return wide[0];
  } else {
    constexpr uint32_t kPiece = internal::kPieceBytes<2 * Extent>;
    Wide<float, Extent / 2> folded;
#pragma GCC unroll 16
    for (uint32_t i = 0; i < Extent / 2; i += kPiece / 4) {
      typename internal::NativeVector<float, kPiece>::Type low, high;
      __builtin_memcpy(&low, &wide[i], kPiece);
      __builtin_memcpy(&high, &wide[Extent / 2 + i], kPiece);
      low += high;
      __builtin_memcpy(&folded[i], &low, kPiece);
    }
    return Sum(folded);
  }
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_WIDE_H_
