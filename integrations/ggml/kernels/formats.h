// The layouts of the types that weights and caches are stored in, and how to read any of them.
//
// A row is an array of `float`, `hk::Half` or `hk::BFloat16`, or of one of the blocks below. A
// block gives each of its values a code, which is a small integer, and then
//
//   value = scaling.scale * (code - kZero) + scaling.offset.
//
// Its `Codes(runs)` returns codes as signed bytes, and its `ScalingAt(i)` the scaling of value `i`.
// Where that is a template, `i` may be a vector. Most kernels need only `LoadValues`, at the end of
// this file.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_FORMATS_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_FORMATS_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/planes.h"
#include "integrations/ggml/kernels/workgroup.h"

// Items for an axis of HALYARD_INSTANTIATE_TABLE, such as `(HALYARD_GGML_FLOATS, (i32, int32_t))`.
// Their suffixes are those of `TypeName`, and ops/formats.h has a predicate for each list.
#define HALYARD_GGML_FLOATS (f32, float), (f16, hk::Half), (bf16, hk::BFloat16)
#define HALYARD_GGML_STORABLE_BLOCKS \
  (q4_0, Q40), (q4_1, Q41), (q5_0, Q50), (q5_1, Q51), (q8_0, Q80), (iq4_nl, Iq4Nl)
#define HALYARD_GGML_BLOCKS                                                            \
  HALYARD_GGML_STORABLE_BLOCKS, (mxfp4, Mxfp4), (q2_k, Q2K), (q3_k, Q3K), (q4_k, Q4K), \
      (q5_k, Q5K), (q6_k, Q6K), (iq4_xs, Iq4Xs)
#define HALYARD_GGML_FORMATS HALYARD_GGML_FLOATS, HALYARD_GGML_BLOCKS

namespace halyard::ggml {

template <typename Float>
struct ScalingOf {
  Float scale;
  Float offset = {};
};

using Scaling = ScalingOf<float>;

template <typename Float>
ScalingOf(Float, Float = {}) -> ScalingOf<Float>;

// Returns a half of a block of 256. A plain conversion would, on x86, wait for an unrelated
// register.
HALYARD_GGML_INLINE float Widen(const hk::Half& half) { return hk::LoadScales<1>(&half).lanes[0]; }

// Returns a half of a block of 32 for its value `i`, or for a vector of values of the blocks from
// it on.
template <typename T, typename Index>
HALYARD_GGML_INLINE auto HalfOf(const T* blocks, hk::Half T::* member, [[maybe_unused]] Index i) {
  if constexpr (sizeof(Index) == 4) {
    return static_cast<float>(blocks->*member);
  } else {
    constexpr uint32_t kCount = sizeof(Index) / 4;
    Vector<uint16_t, 8> bits = {};
#pragma GCC unroll 8
    for (uint32_t j = 0; j < kCount; ++j) bits[j] = (blocks[i[j] / 32].*member).bits;
    return HalvesToFloats<kCount>(bits);
  }
}

// The traits that most blocks have. A block hides those in which it differs.
template <uint32_t Values>
struct Block {
  static constexpr uint32_t kValues = Values;
  static constexpr uint32_t kScaleSpan = 32;  // So many values share a scaling.
  static constexpr int kZero = 0;
  static constexpr bool kIsSigned = false;  // Whether a code may be negative.
  static constexpr bool kHasOffset = false;
};

inline constexpr Codebook kIq4Book = {
    {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}};

// These are the 4-bit floats, doubled.
inline constexpr Codebook kFp4Book = {{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}};

struct Q40 : Block<32> {
  static constexpr int kZero = 8;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs]; }
  HALYARD_GGML_INLINE auto ScalingAt(auto i) const {
    return ScalingOf{HalfOf(this, &Q40::scale, i)};
  }

  hk::Half scale;
  Plane<32, 4, 16, 2> codes;
};

struct Q41 : Block<32> {
  static constexpr bool kHasOffset = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs]; }
  HALYARD_GGML_INLINE auto ScalingAt(auto i) const {
    return ScalingOf{HalfOf(this, &Q41::scale, i), HalfOf(this, &Q41::offset, i)};
  }

  hk::Half scale;
  hk::Half offset;
  Plane<32, 4, 16, 4> codes;
};

struct Q50 : Block<32> {
  static constexpr int kZero = 16;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs] | high[runs] << 4; }
  HALYARD_GGML_INLINE auto ScalingAt(auto i) const {
    return ScalingOf{HalfOf(this, &Q50::scale, i)};
  }

  hk::Half scale;
  Plane<32, 1, 1, 2> high;
  Plane<32, 4, 16, 2> codes;
};

struct Q51 : Block<32> {
  static constexpr bool kHasOffset = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs] | high[runs] << 4; }
  HALYARD_GGML_INLINE auto ScalingAt(auto i) const {
    return ScalingOf{HalfOf(this, &Q51::scale, i), HalfOf(this, &Q51::offset, i)};
  }

  hk::Half scale;
  hk::Half offset;
  Plane<32, 1, 1, 4> high;
  Plane<32, 4, 16, 8> codes;
};

struct Q80 : Block<32> {
  static constexpr bool kIsSigned = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs]; }
  HALYARD_GGML_INLINE auto ScalingAt(auto i) const {
    return ScalingOf{HalfOf(this, &Q80::scale, i)};
  }

  hk::Half scale;
  Plane<32, 8, 32, 2> codes;
};

struct Iq4Nl : Block<32> {
  static constexpr bool kIsSigned = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return LookUp<kIq4Book>(codes[runs]); }
  HALYARD_GGML_INLINE auto ScalingAt(auto i) const {
    return ScalingOf{HalfOf(this, &Iq4Nl::scale, i)};
  }

  hk::Half scale;
  Plane<32, 4, 16, 2> codes;
};

struct Mxfp4 : Block<32> {
  static constexpr bool kIsSigned = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return LookUp<kFp4Book>(codes[runs]); }
  // The scale is 2^(exponent - 128), which is subnormal for the two least exponents.
  HALYARD_GGML_INLINE Scaling ScalingAt(uint32_t) const {
    return {
        __builtin_bit_cast(float, exponent < 2 ? (exponent + 1U) << 21 : (exponent - 1U) << 23)};
  }

  uint8_t exponent;
  Plane<32, 4, 16, 1> codes;
};

// In the blocks of 256, each scaling is made of small integers that multiply the block's own.

struct Q2K : Block<256> {
  static constexpr uint32_t kScaleSpan = 16;
  static constexpr bool kHasOffset = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs]; }
  HALYARD_GGML_INLINE Scaling ScalingAt(uint32_t i) const {
    return {Widen(scale) * static_cast<float>(factors[i / 16]),
            -Widen(min_scale) * static_cast<float>(factors[16 + i / 16])};
  }

  Plane<32, 4, 16, 4> factors;
  Plane<256, 2, 32, 4> codes;
  hk::Half scale;
  hk::Half min_scale;
};

struct Q3K : Block<256> {
  static constexpr uint32_t kScaleSpan = 16;
  static constexpr int kZero = 4;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs] | high[runs] << 2; }
  HALYARD_GGML_INLINE Scaling ScalingAt(uint32_t i) const {
    return {Widen(scale) * (static_cast<float>(factors[i / 16] | high_factors[i / 16] << 4) - 32)};
  }

  Plane<256, 1, 32, 2> high;
  Plane<256, 2, 32, 2> codes;
  Plane<16, 4, 8, 2> factors;
  Plane<16, 2, 4, 2> high_factors;
  hk::Half scale;
};

// The eight scalings of Q4_K and Q5_K, whose factors have six bits. The first four scales
// are the low bits of the bytes of one word, and the first four minimums are in the next. The
// others have a nibble in the third word, and their high bits above the first four.
struct alignas(16) SixBitScalings {
  template <typename Index>
  HALYARD_GGML_INLINE auto operator[](Index i) const {
    const auto loaded = hk::LoadWide<1>(this);  // A GPU needs one load for all of it.
    const SixBitScalings& all = kIsCpu ? *this : loaded[0];
    const Index zero = {};
    const Index place = i % 4 * 8;
    const auto factor = [&](uint32_t which) __attribute__((always_inline)) {
      const Index own = zero + all.words[which];
      const Index low = (i < 4 ? own : zero + all.words[2]) >> (i < 4 ? place : place + 4 * which);
      const Index mask = i < 4 ? zero + 0x3f : zero + 0xf;
      return ToFloat((low & mask) | (own >> (place + 2) & (mask ^ 0x3f)));
    };
    return ScalingOf{Widen(all.scale) * factor(0), -Widen(all.min_scale) * factor(1)};
  }

  hk::Half scale;
  hk::Half min_scale;
  uint32_t words[3];
};

struct Q4K : Block<256> {
  static constexpr bool kHasOffset = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs]; }
  HALYARD_GGML_INLINE auto ScalingAt(auto i) const { return scalings[i / 32]; }

  SixBitScalings scalings;
  Plane<256, 4, 32, 16> codes;
};

struct Q5K : Block<256> {
  static constexpr bool kHasOffset = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs] | high[runs] << 4; }
  HALYARD_GGML_INLINE auto ScalingAt(auto i) const { return scalings[i / 32]; }

  SixBitScalings scalings;
  Plane<256, 1, 32, 16> high;
  Plane<256, 4, 32, 16> codes;
};

struct Q6K : Block<256> {
  static constexpr uint32_t kScaleSpan = 16;
  static constexpr int kZero = 32;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return codes[runs] | high[runs] << 4; }
  HALYARD_GGML_INLINE Scaling ScalingAt(uint32_t i) const {
    const int8_t factor = factors[i / 16];
    return {Widen(scale) * static_cast<float>(factor)};
  }

  Plane<256, 4, 64, 2> codes;
  Plane<256, 2, 32, 2> high;
  int8_t factors[16];
  hk::Half scale;
};

struct Iq4Xs : Block<256> {
  static constexpr bool kIsSigned = true;

  HALYARD_GGML_INLINE auto Codes(auto runs) const { return LookUp<kIq4Book>(codes[runs]); }
  HALYARD_GGML_INLINE Scaling ScalingAt(uint32_t i) const {
    return {Widen(scale) * (static_cast<float>(factors[i / 32] | high_factors[i / 32] << 4) - 32)};
  }

  hk::Half scale;
  Plane<8, 2, 1, 2> high_factors;
  Plane<8, 4, 1, 4> factors;
  Plane<256, 4, 16, 8> codes;
};

static_assert(sizeof(Q40) == 18 && sizeof(Q41) == 20 && sizeof(Q50) == 22 && sizeof(Q51) == 24 &&
              sizeof(Q80) == 34 && sizeof(Iq4Nl) == 18 && sizeof(Mxfp4) == 17 &&
              sizeof(Q2K) == 84 && sizeof(Q3K) == 110 && sizeof(Q4K) == 144 && sizeof(Q5K) == 176 &&
              sizeof(Q6K) == 210 && sizeof(Iq4Xs) == 136);

template <typename T>
concept Quantized = requires { T::kValues; };

// The values that one element of a row holds.
template <typename T>
inline constexpr uint32_t kValuesIn = 1;
template <Quantized T>
inline constexpr uint32_t kValuesIn<T> = T::kValues;

// Each function below reads the `N` values of a row from `first` on. `N` is a power of two that
// divides `first`.

// Returns their codes as signed bytes, four to a word. `N` is at least 4.
template <uint32_t N, Quantized T>
HALYARD_GGML_INLINE hk::Wide<uint32_t, N / 4> LoadCodes(const T* row, uint32_t first) {
  constexpr uint32_t kPiece = Least(N, kVectorBytes);
  constexpr uint32_t kInBlock = Least(N, T::kValues);
  const T* blocks = row + first / T::kValues;
  const uint32_t start = first & (T::kValues - kInBlock);
  hk::Wide<uint32_t, N / 4> codes;
#pragma GCC unroll 16
  for (uint32_t i = 0; i < N; i += kPiece) {
    const FieldRuns<kPiece> runs = {start + i % T::kValues, sizeof(T)};
    WriteTo(&codes[i / 4], blocks[i / T::kValues].Codes(runs));
  }
  return codes;
}

// Returns the scaling of the value at `index`, which `T::kScaleSpan` values share.
template <Quantized T>
HALYARD_GGML_INLINE Scaling LoadScaling(const T* row, uint32_t index) {
  return row[index / T::kValues].ScalingAt(index % T::kValues);
}

// Returns the values as floats. A row of floats must be aligned as `hk::LoadFloats` requires.
template <uint32_t N, typename T>
HALYARD_GGML_INLINE hk::Wide<float, N> LoadValues(const T* row, uint32_t first) {
  hk::Wide<float, N> values;
  if constexpr (!Quantized<T>) {
    values = hk::LoadFloats<N>(row + first);
  } else if constexpr (N < 4) {
    const uint32_t word = LoadCodes<4>(row, first / 4 * 4)[0] >> first % 4 * 8;
    const Scaling scaling = LoadScaling(row, first);
    for (uint32_t i = 0; i < N; ++i) {
      const int level = static_cast<int8_t>(word >> 8 * i) - T::kZero;
      values[i] = scaling.scale * static_cast<float>(level) + scaling.offset;
    }
  } else {
    constexpr uint32_t kLanes = Least(N, kVectorBytes / 4);
    using Floats = Vector<float, kLanes>;
    const auto codes = LoadCodes<N>(row, first);
#pragma GCC unroll 16
    for (uint32_t i = 0; i < N; i += kLanes) {
      Floats levels;
      if constexpr (kIsCpu) {
        const auto bytes = ReadAs<Vector<int8_t, kLanes>>(&codes[i / 4]);
        const auto words = __builtin_convertvector(bytes, Vector<int32_t, kLanes>);
        levels = __builtin_convertvector(words - T::kZero, Floats);
      } else {
        // GPUs convert integers slowly, so each byte becomes the last place of the float 2^23.
        constexpr uint32_t kBias = T::kIsSigned ? 128 : 0;
        const Bytes<16> bytes = (codes[i / 4] ^ kBias * kEachByte) >> Bytes<16>{0, 8, 16, 24};
        levels =
            __builtin_bit_cast(Floats, (bytes & 0xff) | 0x4b00'0000) - (0x1p23f + kBias + T::kZero);
      }
      const Scaling scaling = LoadScaling(row, first / N * N + i / T::kScaleSpan * T::kScaleSpan);
      WriteTo(&values[i],
              T::kHasOffset ? levels * scaling.scale + scaling.offset : levels * scaling.scale);
    }
  }
  return values;
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_FORMATS_H_
