// The dot products of <halyard/kernel.h> that take a block of values at a time, for matrix-vector
// products that are fast on CPUs and on GPUs:
//
//   Partial sum;
//   for (...) sum = DotBlock(LoadNibbles<1, 8>(weights), LoadBytes<1>(inputs), scales, sum);
//   const float total = WorkgroupSum(Sum(sum));

#ifndef HALYARD_KERNEL_DOT_BLOCK_H_
#define HALYARD_KERNEL_DOT_BLOCK_H_

#include <cstdint>

#include "halyard/kernel/bits.h"
#include "halyard/kernel/numbers.h"
#include "halyard/kernel/wide.h"

namespace halyard::kernel {
namespace internal::dot {

// The size of the vectors that a CPU multiplies bytes in. A GPU's invocation has single words.
#if defined(HALYARD_INTERNAL_GPU)
inline constexpr uint32_t kVectorBytes = 4;
#elif defined(__AVX512VNNI__) && defined(__AVX512VL__)
inline constexpr uint32_t kVectorBytes = 64;
#elif defined(__AVX2__)
inline constexpr uint32_t kVectorBytes = 32;
#else
inline constexpr uint32_t kVectorBytes = 16;
#endif

// The size of the pieces in which `Bytes` are worked on.
template <uint32_t Bytes>
inline constexpr uint32_t kPieceBytes = Bytes < kVectorBytes ? Bytes : kVectorBytes;

template <typename Item, uint32_t Bytes>
using Vector = typename NativeVector<Item, Bytes>::Type;

inline constexpr int kSigned = -1;
inline constexpr uint32_t kEachByte = 0x0101'0101;

template <uint32_t Bytes, typename Item = uint32_t>
HALYARD_INTERNAL_INLINE Vector<Item, Bytes> Load(const void* from) {
  Vector<Item, Bytes> vector;
  __builtin_memcpy(&vector, from, Bytes);
  return vector;
}

HALYARD_INTERNAL_INLINE void Store(void* to, auto vector) {
  __builtin_memcpy(to, &vector, sizeof(vector));
}

// Returns a vector of twice the length.
template <typename Packed>
HALYARD_INTERNAL_INLINE auto Join(Packed low, Packed high) {
  if constexpr (sizeof(Packed) == 16) {
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
  } else {
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  }
}

template <typename Packed>
HALYARD_INTERNAL_INLINE float SumOfLanes(Packed v) {
  if constexpr (sizeof(Packed) == 64) {
    return SumOfLanes(__builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
                      __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15));
  } else if constexpr (sizeof(Packed) == 32) {
    return SumOfLanes(__builtin_shufflevector(v, v, 0, 1, 2, 3) +
                      __builtin_shufflevector(v, v, 4, 5, 6, 7));
  } else if constexpr (sizeof(Packed) == 16) {
    v += __builtin_shufflevector(v, v, 2, 3, 2, 3);
    return v[0] + v[1];
  } else {
    return v[0];
  }
}

// Returns the address of byte `offset` of a block, with the alignment of `first`.
template <typename Item>
HALYARD_INTERNAL_INLINE const void* At(const Item* first, uint32_t stride_bytes, uint32_t block,
                                       uint32_t offset = 0) {
  const char* bytes = reinterpret_cast<const char*>(first) + block * stride_bytes + offset;
  return __builtin_assume_aligned(bytes, alignof(Item) < 4 ? alignof(Item) : 4);
}

// Returns `Lanes` floats with the value of `scale`.
template <uint32_t Lanes, typename Item>
HALYARD_INTERNAL_INLINE auto Repeat(const Item& scale) {
#if defined(__AVX2__) && defined(__F16C__)
  // The compilers would convert the half first, which takes longer.
  if constexpr (__is_same(Item, Half)) {
    Vector<float, 4 * Lanes> floats;
    asm("vpbroadcastw %1, %x0; vcvtph2ps %x0, %0" : "=x"(floats) : "m"(scale));
    return floats;
  }
#endif
  return static_cast<float>(scale) - Vector<float, 4 * Lanes>{};
}

// Returns the same for `low`, followed by the same for `high`.
template <uint32_t Lanes, typename Item>
HALYARD_INTERNAL_INLINE auto RepeatBoth(const Item& low, const Item& high) {
#ifdef __AVX512BW__
  if constexpr (__is_same(Item, Half)) {
    Vector<float, 8 * Lanes> floats;
    asm("vpbroadcastw %1, %t0; vpbroadcastw %2, %t0%{%3%}; vcvtph2ps %t0, %0"
        : "=v"(floats)
        : "m"(low), "m"(high), "Yk"(uint16_t{0xff00}));
    return floats;
  }
#endif
  return Join(Repeat<Lanes>(low), Repeat<Lanes>(high));
}

#ifndef HALYARD_INTERNAL_GPU

// Adds to each word of `sum` the products of that word's bytes in `a` and in `b`. The instructions
// are in assembly since the compilers' builtins differ, and their headers take long to parse.
template <int Zero, typename Packed>
HALYARD_INTERNAL_INLINE Packed DotWords(Packed a, Packed b, Packed sum) {
#if defined(__AVX512VNNI__) && defined(__AVX512VL__)
  // The instruction's first factor is unsigned. What its zero point adds depends on `b` alone, so
  // the rows of a matrix share that work.
  constexpr uint32_t kZero = Zero == kSigned ? 128 : Zero;
  if constexpr (Zero == kSigned) a ^= kZero * kEachByte;
  if constexpr (kZero != 0) {
    Packed excess = {};
    asm("vpdpbusd %2, %1, %0" : "+v"(excess) : "v"(Packed{} + kZero * kEachByte), "v"(b));
    sum -= excess;
  }
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#elif defined(__AVX2__)
  if constexpr (Zero == kSigned) {
    asm("vpsignb %2, %1, %0" : "=x"(b) : "x"(b), "x"(a));
    asm("vpabsb %1, %0" : "=x"(a) : "x"(a));
  }
  Vector<uint16_t, sizeof(Packed)> pairs;
  asm("vpmaddubsw %2, %1, %0" : "=x"(pairs) : "x"(a), "x"(b));
  if constexpr (Zero > 0) {
    decltype(pairs) excess;
    asm("vpmaddubsw %2, %1, %0" : "=x"(excess) : "x"(Packed{} + Zero * kEachByte), "x"(b));
    pairs -= excess;
  }
  Packed words;
  asm("vpmaddwd %2, %1, %0" : "=x"(words) : "x"(pairs), "x"(decltype(pairs){} + 1));
  return sum + words;
#else
  if constexpr (Zero > 0) {
    a = __builtin_bit_cast(Packed, __builtin_bit_cast(Vector<uint8_t, sizeof(Packed)>, a) - Zero);
  }
#ifdef __ARM_FEATURE_DOTPROD
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
#else
  using Shorts = Vector<int16_t, sizeof(Packed)>;
  const auto x = __builtin_bit_cast(Shorts, a);
  const auto y = __builtin_bit_cast(Shorts, b);
  const Shorts pairs = (x << 8 >> 8) * (y << 8 >> 8) + (x >> 8) * (y >> 8);
  const auto words = __builtin_bit_cast(Vector<int32_t, sizeof(Packed)>, pairs);
  return sum + __builtin_bit_cast(Packed, (words << 16 >> 16) + (words >> 16));
#endif
#endif
}

#endif

// Whole vectors keep the optimizer from splitting a sum up. Several hide the latency of adding.
template <uint32_t Bytes>
struct Partial {
  static constexpr uint32_t kParts = Bytes == 4 ? 1 : 64 / Bytes;

  // Adds `a * b`, which may be narrower than a part.
  template <typename Packed>
  HALYARD_INTERNAL_INLINE void Add(uint32_t part, Packed a, Packed b) {
    if constexpr (sizeof(Packed) == Bytes) {
      parts[part % kParts] += a * b;
    } else {
      Vector<float, Bytes> padded = {};
      Store(&padded, a * b);
      parts[part % kParts] += padded;
    }
  }

  Vector<float, Bytes> parts[kParts] = {};
};

}  // namespace internal::dot

// A sum that is still in parts: 16 floats on a CPU, and one on a GPU. It starts as zero.
using Partial = internal::dot::Partial<internal::dot::kVectorBytes>;

template <uint32_t Bytes>
HALYARD_INTERNAL_INLINE float Sum(const internal::dot::Partial<Bytes>& sum) {
  auto total = sum.parts[0];
#pragma GCC unroll 4
  for (uint32_t part = 1; part < sum.kParts; ++part) total += sum.parts[part];
  return internal::dot::SumOfLanes(total);
}

// `Extent` blocks of 32 bytes, four to a word with the first in the low bits. The bytes are signed,
// or else from 0 to 127, and stand for what they exceed the zero point `Zero` by.
template <uint32_t Extent, int Zero = internal::dot::kSigned>
struct ByteBlocks : Wide<uint32_t, 8 * Extent> {
  static_assert(Zero >= internal::dot::kSigned && Zero < 128, "a zero point is from 0 to 127");
};

// Loads `Extent` blocks of 32 signed bytes, whose starts are `stride_bytes` apart. A GPU loads as
// much at a time as `Item` is aligned for.
template <uint32_t Extent, typename Item>
HALYARD_INTERNAL_INLINE ByteBlocks<Extent> LoadBytes(Item* first, uint32_t stride_bytes = 32) {
  using namespace internal::dot;
  constexpr uint32_t kPiece = internal::dot::kPieceBytes<32 * Extent>;
  const internal::Value<Item>* from = first;
  ByteBlocks<Extent> blocks;
#pragma GCC unroll 64
  for (uint32_t byte = 0; byte < 32 * Extent; byte += kPiece) {
    const void* piece = At(from, stride_bytes, byte / 32, byte % 32);
    if constexpr (kPiece == 64) {
      const void* next = At(from, stride_bytes, byte / 32 + 1);
      Store(&blocks[byte / 4], Join(Load<kPiece / 2>(piece), Load<kPiece / 2>(next)));
    } else {
      Store(&blocks[byte / 4], Load<kPiece>(piece));
    }
  }
  return blocks;
}

// The same for blocks of 16 bytes. Their low nibbles are a block's first 16 values, and their high
// nibbles the others.
template <uint32_t Extent, int Zero, typename Item>
HALYARD_INTERNAL_INLINE ByteBlocks<Extent, Zero> LoadNibbles(Item* first,
                                                             uint32_t stride_bytes = 16) {
  using namespace internal::dot;
  constexpr uint32_t kPiece = internal::dot::kPieceBytes<32 * Extent>;
  constexpr uint32_t kPacked = kPiece < 16 ? kPiece : 16;
  const internal::Value<Item>* from = first;
  ByteBlocks<Extent, Zero> blocks;
#pragma GCC unroll 64
  for (uint32_t byte = 0; byte < 32 * Extent; byte += kPiece) {
    const auto packed = Load<kPacked>(At(from, stride_bytes, byte / 32, byte % 16));
    Vector<uint32_t, kPiece> shifted;
    if constexpr (kPiece <= 16) {
      shifted = byte % 32 < 16 ? packed : packed >> 4;
    } else {
      const auto shifts = Join(decltype(packed){}, decltype(packed){} + 4);
      if constexpr (kPiece == 32) {
        shifted = Join(packed, packed) >> shifts;
      } else {
        const auto next = Load<kPacked>(At(from, stride_bytes, byte / 32 + 1));
        shifted = Join(Join(packed, packed), Join(next, next)) >> Join(shifts, shifts);
      }
    }
    Store(&blocks[byte / 4], shifted & 0xf * kEachByte);
  }
  return blocks;
}

// A factor for each of `Extent` blocks, in the form that `DotBlock` multiplies by.
template <uint32_t Extent>
struct BlockScales {
  BlockScales() = default;

  HALYARD_INTERNAL_INLINE BlockScales(const Wide<float, Extent>& scales) {
#pragma GCC unroll 64
    for (uint32_t i = 0; i < kLanes * Extent; ++i) lanes[i] = scales[i / kLanes];
  }

  HALYARD_INTERNAL_INLINE BlockScales operator*(const BlockScales& other) const {
    using namespace internal::dot;
    BlockScales product;
#pragma GCC unroll 16
    for (uint32_t i = 0; i < kLanes * Extent; i += kPiece / 4) {
      Store(&product.lanes[i],
            Load<kPiece, float>(&lanes[i]) * Load<kPiece, float>(&other.lanes[i]));
    }
    return product;
  }

  static constexpr uint32_t kLanes = internal::dot::kPieceBytes<32> / 4;  // For each block.
  static constexpr uint32_t kPiece = internal::dot::kPieceBytes<4 * kLanes * Extent>;
  Wide<float, kLanes * Extent> lanes;
};

// Loads `Extent` scales that are `stride_bytes` apart. `Item` is `Half`, or whatever converts to
// `float`.
template <uint32_t Extent, typename Item>
HALYARD_INTERNAL_INLINE BlockScales<Extent> LoadScales(Item* first,
                                                       uint32_t stride_bytes = sizeof(Item)) {
  using namespace internal::dot;
  using Scale = internal::Value<Item>;
  constexpr uint32_t kLanes = BlockScales<Extent>::kLanes;
  constexpr uint32_t kCount = BlockScales<Extent>::kPiece / 4;
  const Scale* from = first;
  BlockScales<Extent> scales;
#pragma GCC unroll 16
  for (uint32_t i = 0; i < kLanes * Extent; i += kCount) {
    const auto* scale = static_cast<const Scale*>(At(from, stride_bytes, i / kLanes));
    if constexpr (kCount == kLanes) {
      Store(&scales.lanes[i], Repeat<kLanes>(*scale));
    } else {
      const void* next = At(from, stride_bytes, i / kLanes + 1);
      Store(&scales.lanes[i], RepeatBoth<kLanes>(*scale, *static_cast<const Scale*>(next)));
    }
  }
  return scales;
}

// Adds to `sum` the dot product of each block of `a` with that of `b`, times its scale. No byte of
// `b` may be -128. Two blocks at a time fill the vectors of AVX-512.
template <uint32_t Extent, int Zero>
HALYARD_INTERNAL_INLINE Partial DotBlock(const ByteBlocks<Extent, Zero>& a,
                                         const ByteBlocks<Extent>& b,
                                         const BlockScales<Extent>& scales, Partial sum) {
  using namespace internal::dot;
#ifdef HALYARD_INTERNAL_GPU
#pragma unroll
  for (uint32_t block = 0; block < Extent; ++block) {
    int32_t dot = 0;
    if constexpr (Zero > 0) {
#pragma unroll
      for (uint32_t i = 0; i < 8; ++i) dot = Dot4(b[8 * block + i], kEachByte, dot);
      dot *= -Zero;
    }
#pragma unroll
    for (uint32_t i = 8 * block; i < 8 * block + 8; ++i) dot = Dot4(a[i], b[i], dot);
    sum.parts[0] += static_cast<float>(dot) * scales.lanes[block];
  }
#else
  constexpr uint32_t kPiece = internal::dot::kPieceBytes<32 * Extent>;
  using Floats = Vector<float, kPiece>;
#pragma GCC unroll 16
  for (uint32_t block = 0; block < Extent; block += kPiece == 64 ? 2 : 1) {
    Vector<uint32_t, kPiece> dots = {};
#pragma GCC unroll 2
    for (uint32_t i = 8 * block; i < 8 * block + 8; i += kPiece / 4) {
      dots = DotWords<Zero>(Load<kPiece>(&a[i]), Load<kPiece>(&b[i]), dots);
    }
    const Floats scale = Load<kPiece, float>(&scales.lanes[block * scales.kLanes]);
    const auto floats = __builtin_convertvector(Load<kPiece, int32_t>(&dots), Floats);
    sum.Add(0, floats, scale);
  }
#endif
  return sum;
}

// Adds to `sum` the dot product of `a` and `b`. Sixteen floats fill the vectors of AVX-512.
template <uint32_t Extent>
HALYARD_INTERNAL_INLINE Partial DotBlock(const Wide<float, Extent>& a, const Wide<float, Extent>& b,
                                         Partial sum) {
  using namespace internal::dot;
  constexpr uint32_t kPiece = internal::dot::kPieceBytes<4 * Extent>;
#pragma GCC unroll 64
  for (uint32_t i = 0; i < Extent; i += kPiece / 4) {
    sum.Add(i / (kPiece / 4), Load<kPiece, float>(&a[i]), Load<kPiece, float>(&b[i]));
  }
  return sum;
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_DOT_BLOCK_H_
