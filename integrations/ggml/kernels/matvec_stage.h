// Brings a column of a matrix-vector product into the form that `StagedLayout` describes.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_STAGE_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_STAGE_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/matvec.h"
#include "integrations/ggml/kernels/planes.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {

// An invocation stages this many values at a time. On a GPU two lanes share a span.
inline constexpr uint32_t kStagedPiece = kIsCpu ? StagedLayout::kSpan : StagedLayout::kSpan / 2;

using StagedValues = hk::Wide<float, kStagedPiece>;

// Returns where the byte for value `i` is. A GPU has the even spans first, and then the odd ones,
// so that neighbouring lanes read neighbouring banks.
HALYARD_GGML_INLINE uint32_t StagedCodeOffset(uint32_t i, uint32_t length) {
  return kIsCpu ? i : i / 16 % 2 * (length / 2) + i / 32 * 16 + i % 16;
}

// Values past the column's end are zeros.
HALYARD_GGML_INLINE StagedValues LoadInput(const char* column, const MatvecInput& input,
                                           uint32_t first) {
  const auto* floats = reinterpret_cast<const float*>(column);
  const auto* halves = reinterpret_cast<const hk::Half*>(column);
  if (input.is_plain) return hk::LoadFloats<kStagedPiece>(floats + first);
  StagedValues values = {};
  HALYARD_UNROLL
  for (uint32_t i = 0; i < kStagedPiece; ++i) {
    if (first + i >= input.length) continue;
    values[i] = input.is_half ? static_cast<float>(halves[first + i]) : floats[first + i];
  }
  return values;
}

// All lanes call this, also those whose `first` is past the end.
HALYARD_GGML_INLINE void StageBytes(const StagedValues& values, uint32_t first, StagedLayout layout,
                                    char* staged) {
  // Magnitudes are ordered as their bits are, and then a NaN is the greatest.
  uint32_t peak_bits = __builtin_bit_cast(uint32_t, 1e-30f);
  HALYARD_UNROLL
  for (uint32_t i = 0; i < kStagedPiece; ++i) {
    peak_bits = hk::Max(peak_bits, __builtin_bit_cast(uint32_t, values[i]) & 0x7fff'ffff);
  }
  if constexpr (!kIsCpu) peak_bits = hk::Max(peak_bits, hk::ShuffleXor(peak_bits, 1));
  const float peak = __builtin_bit_cast(float, peak_bits);
  const float inverse = 127 / peak;

  constexpr float kRounder = 0x1.8p23f;  // A sum with this has an integer in its low bits.
  hk::Wide<uint8_t, kStagedPiece> codes;
  StagedValues levels;
  HALYARD_UNROLL
  for (uint32_t i = 0; i < kStagedPiece; ++i) {
    const auto bits = __builtin_bit_cast(uint32_t, values[i] * inverse + kRounder);
    codes[i] = bits;
    levels[i] = static_cast<int32_t>(bits - __builtin_bit_cast(uint32_t, kRounder));
  }
  float sum = hk::Sum(levels);
  if constexpr (!kIsCpu) sum += hk::ShuffleXor(sum, 1);

  if (first >= layout.length) return;
  hk::StoreWide(reinterpret_cast<uint8_t*>(staged + StagedCodeOffset(first, layout.length)), codes);
  if (first % layout.kSpan != 0) return;
  const float scale = peak * (1.0f / 127);
  reinterpret_cast<float*>(staged + layout.scales_offset())[first / layout.kSpan] = scale;
  reinterpret_cast<float*>(staged + layout.sums_offset())[first / layout.kSpan] =
      scale * sum;
}

// The whole workgroup stages one column, and meets at a barrier before the factor is stored.
template <bool IsQuantized>
HALYARD_GGML_INLINE void StageColumn(const char* column, const float* gain,
                                     const MatvecInput& input, char* staged) {
  const StagedLayout layout = {input.length, IsQuantized};
  const uint32_t end = layout.padded_length();
  hk::Partial squares;
  for (uint32_t start = hk::SubgroupId() * hk::SubgroupSize() * kStagedPiece; start < end;
       start += hk::WorkgroupSize().x * kStagedPiece) {
    const uint32_t first = start + hk::LaneId() * kStagedPiece;
    StagedValues values = {};
    if (first < end) values = LoadInput(column, input, first);
    if (first < end && gain != nullptr) {
      squares = hk::DotBlock(values, values, squares);
      values = hk::Fma(values, hk::LoadFloats<kStagedPiece>(gain + first), {});
    }
    if constexpr (IsQuantized) {
      StageBytes(values, first, layout, staged);
    } else if (first < end) {
      hk::StoreWide(reinterpret_cast<float*>(staged) + first, values);
    }
  }
  float factor = 1;
  if (gain != nullptr) {
    const float total = hk::WorkgroupSum(hk::Sum(squares));
    factor = hk::Rsqrt(total / static_cast<float>(input.length) + input.epsilon);
  } else {
    hk::Barrier();
  }
  if (hk::LocalId().x == 0) *reinterpret_cast<float*>(staged + layout.factor_offset()) = factor;
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_STAGE_H_
