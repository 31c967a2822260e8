// Unpacks the bit fields of quantized blocks into bytes, many at a time. The same code is word
// arithmetic on a GPU, and vector arithmetic on the CPU.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_PLANES_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_PLANES_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {

// The size of the CPU's vectors, or of a GPU's widest load.
#if defined(__AVX512BW__)
inline constexpr uint32_t kVectorBytes = 64;
#elif defined(__AVX2__)
inline constexpr uint32_t kVectorBytes = 32;
#else
inline constexpr uint32_t kVectorBytes = 16;
#endif

inline constexpr uint32_t kEachByte = 0x0101'0101;

constexpr uint32_t Least(uint32_t a, uint32_t b) { return a < b ? a : b; }

template <typename T, uint32_t N>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on a dependent alias.
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};

template <typename T, uint32_t N>
using Vector = typename VectorOf<T, N>::Type;

// `N` bytes, four to a word with the first in the low bits. `N` is from 4 to `kVectorBytes`.
template <uint32_t N>
using Bytes = Vector<uint32_t, N / 4>;

template <typename T, uint32_t Alignment = 1>
HALYARD_GGML_INLINE T ReadAs(const void* from) {
  T value;
  __builtin_memcpy(&value, __builtin_assume_aligned(from, Alignment), sizeof(T));
  return value;
}

HALYARD_GGML_INLINE void WriteTo(void* to, auto value) {
  __builtin_memcpy(to, &value, sizeof(value));
}

// Converts a word that fits an `int32_t`, or a vector of such words.
template <typename Words>
HALYARD_GGML_INLINE auto ToFloat(Words words) {
  if constexpr (sizeof(Words) == 4) {
    return static_cast<float>(__builtin_bit_cast(int32_t, words));
  } else {
    constexpr uint32_t kCount = sizeof(Words) / 4;
    return __builtin_convertvector(__builtin_bit_cast(Vector<int32_t, kCount>, words),
                                   Vector<float, kCount>);
  }
}

// Converts the first `N` of eight halves.
template <uint32_t N>
HALYARD_GGML_INLINE Vector<float, N> HalvesToFloats(Vector<uint16_t, 8> bits) {
#ifdef __F16C__
  // The optimizer would load some as halves, with an instruction that waits for an old register.
  Vector<float, N == 8 ? 8 : 4> floats;
  asm("vcvtph2ps %1, %0" : "=x"(floats) : "x"(bits));
#else
  Vector<float, N> floats = {};
  for (uint32_t i = 0; i < N; ++i) floats[i] = hk::HalfToFloat(bits[i]);
#endif
  return ReadAs<Vector<float, N>>(&floats);
}

// Only the CPU and AMD's GPUs load words from any address. Elsewhere this loads the aligned words,
// which may start in the bytes before `from`, and then shifts them. It reads nothing past the end.
template <uint32_t N, uint32_t Alignment>
HALYARD_GGML_INLINE Bytes<N> LoadBytes(const uint8_t* from) {
#if defined(HALYARD_VULKAN) || defined(__NVPTX__)
  if constexpr (Alignment < 4 && N >= 8) {
    const uint32_t skew = reinterpret_cast<uintptr_t>(from) & (4 - Alignment);
    uint32_t words[N / 4 + 1];
    HALYARD_UNROLL
    for (uint32_t i = 0; i < N / 4; ++i) words[i] = ReadAs<uint32_t, 4>(from - skew + 4 * i);
    words[N / 4] = Alignment == 2 ? ReadAs<uint16_t, 2>(from + N - 2)
                                  : ReadAs<uint32_t>(from + N - 4) >> 8 >> (24 - 8 * skew);
    Bytes<N> bytes;
    HALYARD_UNROLL
    for (uint32_t i = 0; i < N / 4; ++i) {
      bytes[i] = skew == 0 ? words[i] : words[i] >> 8 * skew | words[i + 1] << (32 - 8 * skew);
    }
    return bytes;
  }
#endif
  return ReadAs<Bytes<N>, Alignment>(from);
}

// Returns a vector of twice the length, from two of four or of eight elements.
template <typename V>
HALYARD_GGML_INLINE auto Join(V low, V high) {
  if constexpr (sizeof(V) == 4 * sizeof(low[0])) {
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
  } else {
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  }
}

// Chooses `N` values of a block from `first` on, in runs of up to 16 whose starts are `Step` apart.
// The runs stay within a block of 256, but may go on from a block of 32 into those that follow.
template <uint32_t N, uint32_t Step = 16>
struct FieldRuns {
  static constexpr uint32_t kStep = Step;

  uint32_t first;
  uint32_t block_bytes;
  uint32_t block = 0;
};

// `Count` fields of `Bits` bits. The first `Span` fields are the low bits of `Span` bytes, and the
// next `Span` fields are the bits above those. When these bytes are full, the next ones are begun.
template <uint32_t Count, uint32_t Bits, uint32_t Span, uint32_t Alignment>
struct alignas(Alignment) Plane {
  static constexpr uint32_t kMask = (1 << Bits) - 1;

  HALYARD_GGML_INLINE uint32_t operator[](uint32_t i) const {
    return bytes[ByteOf(i)] >> ShiftOf(i) & kMask;
  }

  // Returns the chosen fields, each in a byte.
  template <uint32_t N, uint32_t Step>
  HALYARD_GGML_INLINE Bytes<N> operator[](FieldRuns<N, Step> runs) const {
    Bytes<N> shifts = {};
#pragma GCC unroll 16
    for (uint32_t word = 0; word < N / 4; ++word) {
      const uint32_t start = runs.first + word / 4 * Step / Span * Span;
      shifts[word] = Span == 1 ? start % Count + word % 4 * 4 : ShiftOf(start);
    }
    const Bytes<N> shifted = Holders(runs) >> shifts;
    static_assert(Span >= 16 || (Span == 1 && Count == 32 && Bits == 1));
    // The product has bit i of a nibble in byte i.
    return Span == 1 ? (shifted & 0xf) * 0x0020'4081 & kEachByte : shifted & kMask * kEachByte;
  }

  // Sets all the fields from the low bits of `fields[i] >> shift`.
  HALYARD_GGML_INLINE void Set(const uint32_t (&fields)[Count], uint32_t shift = 0) {
    Plane packed = {};
    HALYARD_UNROLL
    for (uint32_t i = 0; i < Count; ++i) {
      packed.bytes[ByteOf(i)] |= (fields[i] >> shift & kMask) << ShiftOf(i);
    }
    *this = packed;
  }

  uint8_t bytes[Count * Bits / 8];

 private:
  static constexpr uint32_t ByteOf(uint32_t i) { return i / (Span * 8 / Bits) * Span + i % Span; }
  static constexpr uint32_t ShiftOf(uint32_t i) { return i / Span * Bits % 8; }

  // Returns the address of the first byte that has a field of this run.
  HALYARD_GGML_INLINE const uint8_t* StartOf(auto runs, uint32_t run = 0) const {
    const uint32_t ahead = run * runs.kStep;
    return bytes + (runs.block + ahead / Count) * runs.block_bytes +
           (Span == 1 ? 0 : ByteOf(runs.first + ahead % Count));
  }

  // Returns, for each four fields, the word that has them.
  template <uint32_t N, uint32_t Step>
  HALYARD_GGML_INLINE Bytes<N> Holders(FieldRuns<N, Step> runs) const {
    if constexpr (Span == 1 && N <= 16) {
      return Bytes<N>{} + ReadAs<uint32_t, Alignment>(StartOf(runs));
    } else if constexpr (N <= 16 || (Step == 16 && N <= Span)) {
      return LoadBytes<N, Least(N, Alignment)>(StartOf(runs));
    } else if constexpr (N == 64 && Step == 32 && Span > 1 && Alignment > 1) {
      // AVX-512 picks all four runs with one instruction, from a window at each end of them.
      constexpr uint32_t kWindow = Count == 32 || Span == 16 ? 64 : Bits == 4 ? 32 : 16;
      const uint8_t* low = StartOf(runs);
      const uint8_t* high = StartOf(runs, 3) + 16 - kWindow;
      const auto lower = ReadAs<Vector<uint16_t, kWindow / 2>>(low);
      const auto upper = ReadAs<Vector<uint16_t, kWindow / 2>>(high);
      Vector<uint16_t, N / 2> holders = {};
#pragma GCC unroll 32
      for (uint32_t i = 0; i < N / 2; ++i) {
        const uint8_t* at = StartOf(runs, i / 8) + i % 8 * 2;
        holders[i] = at - low < kWindow ? lower[(at - low) / 2] : upper[(at - high) / 2];
      }
      return __builtin_bit_cast(Bytes<N>, holders);
    } else {
      constexpr uint32_t kAhead = N / 32 * Step;
      return Join(Holders(FieldRuns<N / 2, Step>{runs.first, runs.block_bytes, runs.block}),
                  Holders(FieldRuns<N / 2, Step>{runs.first + kAhead % Count, runs.block_bytes,
                                                 runs.block + kAhead / Count}));
    }
  }
};

// What each value of a nibble stands for.
struct Codebook {
  // Returns the four entries from `first` on.
  constexpr uint32_t Word(uint32_t first) const {
    uint32_t word = 0;
    for (uint32_t i = 0; i < 4; ++i) word |= (entries[first + i] & 0xffU) << 8 * i;
    return word;
  }

  int8_t entries[16];
};

// Replaces each byte, which is below 16, by its entry in `Book`. The recursion chooses among the
// `Count` entries from `First` on, by one bit of the bytes at each level.
template <Codebook Book, uint32_t First = 0, uint32_t Count = 16, typename V>
HALYARD_GGML_INLINE V LookUp(V nibbles) {
#if defined(__AVX2__)
  if constexpr (sizeof(V) >= 16) {
    V book;
    for (uint32_t i = 0; i < sizeof(V) / 4; ++i) book[i] = Book.Word(i % 4 * 4);
    asm("vpshufb %2, %1, %0" : "=v"(nibbles) : "v"(book), "v"(nibbles));
    return nibbles;
  }
#elif !defined(HALYARD_VULKAN) && (defined(__NVPTX__) || defined(__AMDGCN__))
  if constexpr (Count == 8) {
    constexpr uint32_t kLow = Book.Word(First);
    constexpr uint32_t kHigh = Book.Word(First + 4);
    HALYARD_UNROLL
    for (uint32_t i = 0; i < sizeof(V) / 4; ++i) {
      const uint32_t places = nibbles[i] & 7 * kEachByte;
#ifdef __NVPTX__
      nibbles[i] = __nvvm_prmt(kLow, kHigh, __nvvm_prmt(places | places >> 4, 0, 0x20));
#else
      nibbles[i] = __builtin_amdgcn_perm(kHigh, kLow, places);
#endif
    }
    return nibbles;
  }
#endif
  if constexpr (Count == 1) {
    return V{} + (Book.entries[First] & 0xffU) * kEachByte;
  } else {
    const V is_upper = (nibbles / (Count / 2) & kEachByte) * 0xff;
    const V lower = LookUp<Book, First, Count / 2>(nibbles);
    return lower ^ (is_upper & (lower ^ LookUp<Book, First + Count / 2, Count / 2>(nibbles)));
  }
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_PLANES_H_
