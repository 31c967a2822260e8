// The inner loops of the matrix-vector products: two rows times a few staged columns.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_DOT_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_DOT_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/formats.h"
#include "integrations/ggml/kernels/matvec.h"
#include "integrations/ggml/kernels/planes.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {

// Adds to `dots` the products of the bytes of `a`, which are signed or below 128, and those of `b`.
// The CPU has a sum for each word of them, and a GPU has one for all.
template <bool IsSigned, typename V, typename Dots>
HALYARD_GGML_INLINE Dots DotBytes(V a, V b, Dots dots) {
  if constexpr (kIsCpu) {
    using namespace hk::internal::dot;
    return DotWords<(IsSigned ? kSigned : 0)>(a, b, dots);
  } else {
    HALYARD_UNROLL
    for (uint32_t i = 0; i < sizeof(V) / 4; ++i) dots[0] = hk::Dot4(a[i], b[i], dots[0]);
    return dots;
  }
}

// Keeps the optimizer from taking a vector apart, as it would to simplify some of the elements.
template <typename V>
HALYARD_GGML_INLINE V Opaque(V vector) {
#ifdef __x86_64__
  if constexpr (sizeof(V) >= 16) asm("" : "+v"(vector));
#endif
  return vector;
}

// Returns `N` floats, in which every `Step`th element of `from`, from `first` on, comes `Times`
// times.
template <uint32_t N, uint32_t Times, uint32_t Step = 1, typename V>
HALYARD_GGML_INLINE Vector<float, N> Spread(V from, uint32_t first = 0) {
  Vector<float, N> spread = {};
#pragma GCC unroll 16
  for (uint32_t i = 0; i < N; ++i) spread[i] = from[first + i / Times * Step];
  return spread;
}

template <typename T, uint32_t Columns>
class RowPair {
 public:
  // `column_count` columns follow each other from `staged` on.
  HALYARD_GGML_INLINE RowPair(const T* upper, const T* lower, const char* staged,
                              uint32_t column_count, uint32_t length)
      : rows_{upper, lower},
        staged_(staged),
        column_count_(column_count),
        layout_{length, Quantized<T>} {}

  // Multiplies the share of one of `lanes` invocations.
  HALYARD_GGML_INLINE void Multiply(uint32_t lane, uint32_t lanes) {
    const uint32_t length = layout_.length;
    // A CPU's own prefetching starts too late, and stops at each page. A GPU looks a step ahead.
    ahead_bytes_ = kIsCpu ? 4096 : lanes * kStep * sizeof(T) / kValuesIn<T>;
    if constexpr (!Quantized<T>) {
      const auto addresses =
          reinterpret_cast<uintptr_t>(rows_[0]) | reinterpret_cast<uintptr_t>(rows_[1]);
      const uint32_t end = kIsCpu || addresses % 16 == 0 ? length / kStep * kStep : 0;
#pragma GCC unroll 1
      for (uint32_t i = lane * kStep; i < end; i += lanes * kStep) AddFloats<kStep>(i);
#pragma GCC unroll 1
      for (uint32_t i = end + lane; i < length; i += lanes) AddFloats<1>(i);
    } else {
      // The CPU takes whole blocks, so that the places in them are constants.
      constexpr uint32_t kTurn = kIsCpu && T::kValues > kStep ? T::kValues : kStep;
      uint32_t i = lane * kTurn;
#pragma GCC unroll 1
      for (; i + kTurn <= length; i += lanes * kTurn) {
#pragma GCC unroll 2
        for (uint32_t j = 0; j < kTurn; j += kStep) AddBlocks<kStep>(i / kTurn * kTurn + j);
      }
      if constexpr (T::kValues < kStep) {
        for (; i + 64 <= length; i += 64) AddBlocks<64>(i);
        if (i < length) AddBlocks<32>(i);
      }
    }
  }

  HALYARD_GGML_INLINE float Sum(uint32_t row, uint32_t column) const {
    return hk::Sum(sums_[row][column]);
  }

 private:
  static constexpr uint32_t kSpan = StagedLayout::kSpan;

  // On the CPU, a step through quantized rows has one vector of scalings.
  static constexpr uint32_t kStep = !kIsCpu        ? MatvecStep(Quantized<T>)
                                    : Quantized<T> ? kVectorBytes / 4 * kSpan
                                                   : 32;

  // Returns the array that is `offset_bytes` into a staged column.
  HALYARD_GGML_INLINE const char* Staged(uint32_t column, uint32_t offset_bytes) const {
    if (kIsCpu) column = Least(column, column_count_ - 1);
    return staged_ + (column * layout_.size_bytes() + offset_bytes);
  }

  template <typename V>
  HALYARD_GGML_INLINE V ReadStaged(uint32_t column, uint32_t offset_bytes, uint32_t byte) const {
    return ReadAs<V, Least(sizeof(V), 16)>(Staged(column, offset_bytes) + byte);
  }

  // The CPU repeats the last column instead of skipping any, since branches cost it more.
  HALYARD_GGML_INLINE bool Has(uint32_t column) const {
    return kIsCpu || column == 0 || column < column_count_;
  }

  // Prefetches for the step that is `ahead_bytes_` after that of the `N` values from `first` on.
  template <uint32_t N>
  HALYARD_GGML_INLINE void Prefetch(uint32_t first) const {
    const uint32_t within = first % kValuesIn<T> * sizeof(T) / kValuesIn<T>;
#pragma GCC unroll 2
    for (const T* row : rows_) {
      const auto* start = reinterpret_cast<const char*>(row + first / kValuesIn<T>) + within;
#pragma GCC unroll 8
      for (uint32_t byte = 0; byte < N * sizeof(T) / kValuesIn<T>; byte += 64) {
        hk::Prefetch(start + ahead_bytes_ + byte);
      }
    }
  }

  template <uint32_t N>
  HALYARD_GGML_INLINE void AddFloats(uint32_t first) {
    Prefetch<N>(first);
    const auto upper = LoadValues<N>(rows_[0], first);
    const auto lower = LoadValues<N>(rows_[1], first);
#pragma GCC unroll 4
    for (uint32_t column = 0; column < Columns; ++column) {
      if (!Has(column)) continue;
      const auto inputs =
          hk::LoadFloats<N>(reinterpret_cast<const float*>(Staged(column, 0)) + first);
      sums_[0][column] = hk::DotBlock(upper, inputs, sums_[0][column]);
      sums_[1][column] = hk::DotBlock(lower, inputs, sums_[1][column]);
    }
  }

  // Returns the scalings of the bare codes of `Spans` spans, whose offsets include the zero point.
  template <uint32_t Spans>
  HALYARD_GGML_INLINE static ScalingOf<Vector<float, Spans>> SpanScalings(const T* blocks,
                                                                          uint32_t first) {
    constexpr bool kTakesVectors = kIsCpu && requires { blocks->ScalingAt(Bytes<16>{}); };
    // Within one block, computing a scaling twice costs less than copying it.
    constexpr uint32_t kTimes = kTakesVectors && T::kValues > 32 ? 1 : T::kScaleSpan / kSpan;
    constexpr uint32_t kCount = Spans / kTimes;
    Vector<uint32_t, kCount> indices = {};
#pragma GCC unroll 16
    for (uint32_t i = 0; i < kCount; ++i) indices[i] = first + i * kTimes * kSpan;
    ScalingOf<Vector<float, kCount>> own = {};
    if constexpr (kTakesVectors && kCount > 1) {
      own = blocks->ScalingAt(indices);
    } else {
#pragma GCC unroll 16
      for (uint32_t i = 0; i < kCount; ++i) {
        const uint32_t ahead = i * T::kScaleSpan;
        const Scaling scaling = blocks[ahead / T::kValues].ScalingAt(first + ahead % T::kValues);
        own.scale[i] = scaling.scale;
        own.offset[i] = scaling.offset;
      }
    }
    const auto scale = Opaque(Spread<Spans, kTimes>(Opaque(own.scale)));
    return {scale, T::kHasOffset ? Spread<Spans, kTimes>(Opaque(own.offset)) : scale * -T::kZero};
  }

  // Multiplies `N` values. One vector has the first spans of some groups and another their second
  // spans, so that where a group has one scale, both add to the same integers.
  template <uint32_t N>
  HALYARD_GGML_INLINE void AddBlocks(uint32_t first) {
    constexpr uint32_t kPiece = Least(N / 2, kVectorBytes);
    constexpr uint32_t kPieces = N / kPiece;
    constexpr uint32_t kDots = kIsCpu ? kPiece / 4 : 1;
    using SpanFloats = Vector<float, N / kSpan>;
    const auto span_of = [](uint32_t piece) { return piece / 2 * 2 * kPiece / kSpan + piece % 2; };

    Prefetch<N>(first);
    const uint32_t start = first & (T::kValues - Least(N, T::kValues));
    Bytes<kPiece> codes[2][kPieces];
    ScalingOf<SpanFloats> scalings[2];
#pragma GCC unroll 2
    for (uint32_t row = 0; row < 2; ++row) {
      const T* blocks = rows_[row] + first / T::kValues;
#pragma GCC unroll 4
      for (uint32_t piece = 0; piece < kPieces; ++piece) {
        const uint32_t ahead = span_of(piece) * kSpan;
        const FieldRuns<kPiece, 2 * kSpan> runs = {start + ahead % T::kValues, sizeof(T)};
        codes[row][piece] = blocks[ahead / T::kValues].Codes(runs);
      }
      scalings[row] = SpanScalings<N / kSpan>(blocks, start);
    }

#pragma GCC unroll 4
    for (uint32_t column = 0; column < Columns; ++column) {
      if (!Has(column)) continue;
      const auto scales =
          ReadStaged<SpanFloats>(column, layout_.scales_offset(), first / kSpan * 4);
      const auto totals = ReadStaged<SpanFloats>(column, layout_.sums_offset(), first / kSpan * 4);
      hk::Wide<uint32_t, kPiece / 4> inputs[kPieces];
#pragma GCC unroll 4
      for (uint32_t piece = 0; piece < kPieces; ++piece) {
        const char* bytes = Staged(column, layout_.codes_offset(piece % 2)) + first / 2;
        inputs[piece] =
            hk::LoadWide<kPiece / 4>(reinterpret_cast<const uint32_t*>(bytes + piece / 2 * kPiece));
      }
#pragma GCC unroll 2
      for (uint32_t row = 0; row < 2; ++row) {
        const SpanFloats products = Opaque(scalings[row].scale * scales);
        Vector<uint32_t, kDots> dots = {};
#pragma GCC unroll 4
        for (uint32_t piece = 0; piece < kPieces; ++piece) {
          dots = DotBytes<T::kIsSigned>(codes[row][piece], ReadAs<Bytes<kPiece>>(&inputs[piece]),
                                        dots);
          if (piece % 2 == 0 && T::kScaleSpan > kSpan) continue;
          Add<kDots>(row, column, ToFloat(dots), Spread<kDots, 4, 2>(products, span_of(piece)));
          dots = decltype(dots){};
        }
        if constexpr (T::kHasOffset || T::kZero != 0) {
          Add<N / kSpan>(row, column, scalings[row].offset, totals);
        }
      }
    }
  }

  // Adds the dot product of two vectors of `N` floats.
  template <uint32_t N>
  HALYARD_GGML_INLINE void Add(uint32_t row, uint32_t column, auto a, auto b) {
    using Floats = hk::Wide<float, N>;
    sums_[row][column] = hk::DotBlock(__builtin_bit_cast(Floats, a), __builtin_bit_cast(Floats, b),
                                      sums_[row][column]);
  }

  const T* rows_[2];
  const char* staged_;
  uint32_t column_count_;
  uint32_t ahead_bytes_ = 0;
  StagedLayout layout_;
  hk::Partial sums_[2][Columns];
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_DOT_H_
