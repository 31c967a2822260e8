// The inner loops of the matrix-vector products: two rows times a few staged columns.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_DOT_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_DOT_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/formats.h"
#include "integrations/ggml/kernels/matvec.h"
#include "integrations/ggml/kernels/matvec_stage.h"
#include "integrations/ggml/kernels/planes.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {

// Returns, for each word, the sum of the products of its bytes in `a` and in `b`. Those of `a` are
// signed or below 128. Only the CPU has this.
template <bool IsSigned, typename V>
HALYARD_GGML_INLINE V DotEachWord(V a, V b) {
  using namespace hk::internal::dot;
  return DotWords<(IsSigned ? kSigned : 0)>(a, b, V{});
}

// Keeps the optimizer from taking a vector apart, as it would to simplify some of the elements.
template <typename V>
HALYARD_GGML_INLINE V Opaque(V vector) {
#ifdef __x86_64__
  if constexpr (sizeof(V) >= 16) asm("" : "+v"(vector));
#endif
  return vector;
}

// Returns `N` floats, in which each element of `from`, from `first` on, comes `Times` times.
template <uint32_t N, uint32_t Times, typename V>
HALYARD_GGML_INLINE Vector<float, N> Spread(V from, uint32_t first = 0) {
  Vector<float, N> spread;
#pragma GCC unroll 16
  for (uint32_t i = 0; i < N; ++i) spread[i] = from[first + i / Times];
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
    if constexpr (!Quantized<T>) {
      const auto addresses =
          reinterpret_cast<uintptr_t>(rows_[0]) | reinterpret_cast<uintptr_t>(rows_[1]);
      const uint32_t end = kIsCpu || addresses % 16 == 0 ? length / kStep * kStep : 0;
#pragma GCC unroll 1
      for (uint32_t i = lane * kStep; i < end; i += lanes * kStep) AddFloats<kStep>(i);
#pragma GCC unroll 1
      for (uint32_t i = end + lane; i < length; i += lanes) AddFloats<1>(i);
    } else if constexpr (kIsCpu) {
      uint32_t i = 0;
      for (; i + kStep <= length; i += kStep) AddVectors<kStep>(i);
      if constexpr (T::kValues < kStep) {
        for (; i < length; i += 64) {
          if (i + 64 > length) return AddVectors<32>(i);
          AddVectors<64>(i);
        }
      }
    } else {
#pragma GCC unroll 1
      for (uint32_t i = lane * kStep; i < length; i += lanes * kStep) AddWords(i);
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

  // A CPU's own prefetching starts too late, and stops at each page.
  static constexpr uint32_t kPrefetchBytes = 4096;

  template <typename Item>
  HALYARD_GGML_INLINE const Item* Staged(uint32_t column, uint32_t offset_bytes) const {
    return reinterpret_cast<const Item*>(staged_ + (column * layout_.size_bytes() + offset_bytes));
  }

  HALYARD_GGML_INLINE bool Has(uint32_t column) const {
    return column == 0 || column < column_count_;
  }

  template <uint32_t N>
  HALYARD_GGML_INLINE void Prefetch(uint32_t row, uint32_t first) const {
    const auto* start = reinterpret_cast<const char*>(rows_[row] + first / kValuesIn<T>) +
                        first % kValuesIn<T> * sizeof(T) / kValuesIn<T>;
#pragma GCC unroll 8
    for (uint32_t byte = 0; byte < N * sizeof(T) / kValuesIn<T>; byte += 64) {
      hk::Prefetch(start + kPrefetchBytes + byte);
    }
  }

  template <uint32_t N>
  HALYARD_GGML_INLINE void AddFloats(uint32_t first) {
    Prefetch<N>(0, first);
    Prefetch<N>(1, first);
    const auto upper = LoadValues<N>(rows_[0], first);
    const auto lower = LoadValues<N>(rows_[1], first);
#pragma GCC unroll 4
    for (uint32_t column = 0; column < Columns; ++column) {
      if (!Has(column)) continue;
      const auto inputs = hk::LoadFloats<N>(Staged<float>(column, 0) + first);
      sums_[0][column] = hk::DotBlock(upper, inputs, sums_[0][column]);
      sums_[1][column] = hk::DotBlock(lower, inputs, sums_[1][column]);
    }
  }

  // Returns the scaling of the bare codes, whose offset has the zero point in it.
  HALYARD_GGML_INLINE Scaling CodeScaling(uint32_t row, uint32_t index) const {
    const Scaling scaling = LoadScaling(rows_[row], index);
    return {scaling.scale, T::kHasOffset ? scaling.offset : scaling.scale * -T::kZero};
  }

  // A GPU's invocation multiplies two spans, word by word.
  HALYARD_GGML_INLINE void AddWords(uint32_t first) {
    const hk::Wide<uint32_t, 8> codes[2] = {LoadCodes<32>(rows_[0], first),
                                            LoadCodes<32>(rows_[1], first)};
    Scaling scalings[2][2];
    HALYARD_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      scalings[i / 2][i % 2] =
          CodeScaling(i / 2, first / 32 * 32 + i % 2 * kSpan / T::kScaleSpan * kSpan);
    }
    HALYARD_UNROLL
    for (uint32_t column = 0; column < Columns; ++column) {
      if (!Has(column)) continue;
      const auto scales =
          hk::LoadWide<2>(Staged<float>(column, layout_.scales_offset()) + first / kSpan);
      const auto totals =
          hk::LoadWide<2>(Staged<float>(column, layout_.sums_offset()) + first / kSpan);
      HALYARD_UNROLL
      for (uint32_t span = 0; span < 2; ++span) {
        const auto inputs = hk::LoadWide<4>(Staged<uint32_t>(
            column, StagedCodeOffset(first / 32 * 32 + span * kSpan, layout_.length)));
        HALYARD_UNROLL
        for (uint32_t row = 0; row < 2; ++row) {
          int32_t dot = 0;
          HALYARD_UNROLL
          for (uint32_t i = 0; i < 4; ++i) dot = hk::Dot4(codes[row][4 * span + i], inputs[i], dot);
          const Scaling scaling = scalings[row][span];
          Add<1>(row, column, static_cast<float>(dot), scaling.scale * scales[span]);
          if (T::kHasOffset || T::kZero != 0) Add<1>(row, column, scaling.offset, totals[span]);
        }
      }
    }
  }

  // Returns the same for each of `Spans` spans.
  template <uint32_t Spans>
  HALYARD_GGML_INLINE static ScalingOf<Vector<float, Spans>> SpanScalings(const T* blocks,
                                                                          uint32_t first) {
    Vector<uint32_t, Spans> indices;
#pragma GCC unroll 16
    for (uint32_t i = 0; i < Spans; ++i) indices[i] = first + i * kSpan;
    if constexpr (requires { blocks->ScalingAt(indices); }) {
      return blocks->ScalingAt(indices);
    } else {
      constexpr uint32_t kTimes = T::kScaleSpan / kSpan;
      Vector<float, Spans / kTimes> scales, offsets;
#pragma GCC unroll 16
      for (uint32_t i = 0; i < Spans / kTimes; ++i) {
        const Scaling scaling = LoadScaling(blocks, first + i * T::kScaleSpan);
        scales[i] = scaling.scale;
        offsets[i] = scaling.offset;
      }
      const auto spread = Opaque(Spread<Spans, kTimes>(Opaque(scales)));
      return {spread, T::kHasOffset ? Spread<Spans, kTimes>(Opaque(offsets)) : spread * -T::kZero};
    }
  }

  // The CPU multiplies `N` values in whole vectors, with a float for each word of them.
  template <uint32_t N>
  HALYARD_GGML_INLINE void AddVectors(uint32_t first) {
    constexpr uint32_t kPiece = Least(N, kVectorBytes);
    using SpanFloats = Vector<float, N / kSpan>;
    const uint32_t start = first & (T::kValues - Least(N, T::kValues));
    Prefetch<N>(0, first);
    Prefetch<N>(1, first);
#pragma GCC unroll 2
    for (uint32_t row = 0; row < 2; ++row) {
      const T* blocks = rows_[row] + first / T::kValues;
      const auto codes = LoadCodes<N>(blocks, start);
      const auto [scales, offsets] = SpanScalings<N / kSpan>(blocks, start);
#pragma GCC unroll 4
      for (uint32_t column = 0; column < Columns; ++column) {
        if (!Has(column)) continue;
        const SpanFloats products =
            Opaque(scales * ReadAs<SpanFloats>(Staged<float>(column, layout_.scales_offset()) +
                                               first / kSpan));
#pragma GCC unroll 4
        for (uint32_t i = 0; i < N; i += kPiece) {
          const Bytes<kPiece> dots =
              DotEachWord<T::kIsSigned>(ReadAs<Bytes<kPiece>>(&codes[i / 4]),
                                        ReadAs<Bytes<kPiece>>(Staged<char>(column, 0) + first + i));
          const auto factors = Spread<kPiece / 4, kSpan / 4>(products, i / kSpan);
          Add<kPiece / 4>(row, column, ToFloat(dots), factors);
        }
        if constexpr (T::kHasOffset || T::kZero != 0) {
          Add<N / kSpan>(
              row, column, offsets,
              ReadAs<SpanFloats>(Staged<float>(column, layout_.sums_offset()) + first / kSpan));
        }
      }
    }
  }

  // Adds the dot product of two vectors of `N` floats.
  template <uint32_t N, typename V>
  HALYARD_GGML_INLINE void Add(uint32_t row, uint32_t column, V a, V b) {
    using Floats = hk::Wide<float, N>;
    sums_[row][column] = hk::DotBlock(__builtin_bit_cast(Floats, a), __builtin_bit_cast(Floats, b),
                                      sums_[row][column]);
  }

  const T* rows_[2];
  const char* staged_;
  uint32_t column_count_;
  StagedLayout layout_;
  hk::Partial sums_[2][Columns];
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_DOT_H_
