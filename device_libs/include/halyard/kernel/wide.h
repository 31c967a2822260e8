// The wide loads and stores of <halyard/kernel.h>.

#ifndef HALYARD_KERNEL_WIDE_H_
#define HALYARD_KERNEL_WIDE_H_

#include <cstdint>

#include "halyard/kernel/bits.h"
#include "halyard/kernel/numbers.h"

namespace halyard::kernel {

// `N` neighbouring elements. `N` and the size of `T` are powers of two.
template <typename T, uint32_t N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Wide {
  static_assert(N != 0 && (sizeof(T) * N & (sizeof(T) * N - 1)) == 0,
                "the size of a Wide must be a power of two");

  HALYARD_INTERNAL_INLINE constexpr T& operator[](uint32_t i) { return elements[i]; }
  HALYARD_INTERNAL_INLINE constexpr const T& operator[](uint32_t i) const { return elements[i]; }

  T elements[N];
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

template <typename T, uint32_t Bytes>
struct NativeVector {
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on a dependent alias.
  typedef T Type __attribute__((vector_size(Bytes)));
};

// Copies a `Wide` of `Bytes`. A plain `memcpy` would be split up by how the elements are used.
template <uint32_t Bytes>
HALYARD_INTERNAL_INLINE void CopyWide(void* to, const void* from) {
  constexpr uint32_t kPiece = kPieceBytes<Bytes>;
#ifdef HALYARD_INTERNAL_GPU
  to = __builtin_assume_aligned(to, kPiece);
  from = __builtin_assume_aligned(from, kPiece);
#endif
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
}

// Converts one piece.
template <uint32_t Count, typename T>
HALYARD_INTERNAL_INLINE void WidenPiece(float* to, const T* from) {
#if defined(__AVX2__) && defined(__F16C__) && !defined(__clang__)
  // g++ does not find these instructions by itself.
  if constexpr (Count >= 8 && (__is_same(T, Half) || __is_same(T, BFloat16))) {
    typename NativeVector<int16_t, 2 * Count>::Type bits;
    __builtin_memcpy(&bits, from, sizeof(bits));
    typename NativeVector<int32_t, 4 * Count>::Type words;
    if constexpr (Count == 8 && __is_same(T, Half)) {
      words = __builtin_bit_cast(decltype(words), __builtin_ia32_vcvtph2ps256(bits));
    } else if constexpr (Count == 8) {
      words = __builtin_ia32_pmovzxwd256(bits) << 16;
    } else if constexpr (__is_same(T, Half)) {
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
  if constexpr (__is_same(T, float)) return CopyWide<4 * Count>(to, from);
#pragma GCC unroll 16
  for (uint32_t i = 0; i < Count; ++i) to[i] = static_cast<float>(from[i]);
}

}  // namespace internal

// These move `N` elements with as few instructions as can be, in a buffer or in workgroup memory.
// The address must be a multiple of their size in all, or of 16 if that is less.
template <uint32_t N, typename T>
HALYARD_INTERNAL_INLINE Wide<internal::Value<T>, N> LoadWide(T* from) {
  const internal::Value<T>* plain = from;
  Wide<internal::Value<T>, N> wide;
  internal::CopyWide<sizeof(wide)>(&wide, plain);
  return wide;
}

template <typename T, uint32_t N>
HALYARD_INTERNAL_INLINE void StoreWide(T* to, const Wide<internal::Value<T>, N>& wide) {
  internal::Value<T>* plain = to;
  internal::CopyWide<sizeof(wide)>(plain, &wide);
}

// These do the same, and convert each element to or from `float`.
template <uint32_t N, typename T>
HALYARD_INTERNAL_INLINE Wide<float, N> LoadFloats(T* from) {
#ifdef HALYARD_INTERNAL_GPU
  const auto stored = LoadWide<N>(from);
#else
  const T* stored = from;
#endif
  constexpr uint32_t kCount = internal::kPieceBytes<4 * N> / 4;
  Wide<float, N> floats;
#pragma GCC unroll 16
  for (uint32_t i = 0; i < N; i += kCount) internal::WidenPiece<kCount>(&floats[i], &stored[i]);
  return floats;
}

template <typename T, uint32_t N>
HALYARD_INTERNAL_INLINE void StoreFloats(T* to, const Wide<float, N>& floats) {
  Wide<internal::Value<T>, N> stored;
  for (uint32_t i = 0; i < N; ++i) stored[i] = static_cast<internal::Value<T>>(floats[i]);
  StoreWide(to, stored);
}

// Starts bringing the 64 bytes round `address` into a CPU's caches. The address need not be valid.
// A GPU does nothing, since it runs other invocations while one waits for memory.
template <typename T>
HALYARD_INTERNAL_INLINE void Prefetch([[maybe_unused]] T* address) {
#ifndef HALYARD_INTERNAL_GPU
  __builtin_prefetch(address);
#endif
}

// Returns `a[i] * b[i] + c[i]` for each `i`, which may be rounded once or twice.
template <uint32_t N>
HALYARD_INTERNAL_INLINE Wide<float, N> Fma(const Wide<float, N>& a, const Wide<float, N>& b,
                                           const Wide<float, N>& c) {
  constexpr uint32_t kPiece = internal::kPieceBytes<4 * N>;
  Wide<float, N> result;
#pragma GCC unroll 16
  for (uint32_t i = 0; i < N; i += kPiece / 4) {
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
template <uint32_t N>
HALYARD_INTERNAL_INLINE float Sum(const Wide<float, N>& wide) {
  if constexpr (N == 1) {
    return wide[0];
  } else {
    constexpr uint32_t kPiece = internal::kPieceBytes<2 * N>;
    Wide<float, N / 2> folded;
#pragma GCC unroll 16
    for (uint32_t i = 0; i < N / 2; i += kPiece / 4) {
      typename internal::NativeVector<float, kPiece>::Type low, high;
      __builtin_memcpy(&low, &wide[i], kPiece);
      __builtin_memcpy(&high, &wide[N / 2 + i], kPiece);
      low += high;
      __builtin_memcpy(&folded[i], &low, kPiece);
    }
    return Sum(folded);
  }
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_WIDE_H_
