// Brings a column of a matrix-vector product into the form that `StagedLayout` describes.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_STAGE_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATVEC_STAGE_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/matvec.h"
#include "integrations/ggml/kernels/planes.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {

// An invocation stages this many values at a time. On a GPU four lanes share a group.
inline constexpr uint32_t kStagedPiece = kIsCpu ? 32 : 8;

using StagedValues = hk::Wide<float, kStagedPiece>;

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
  HALYARD_UNROLL
  for (uint32_t mask = 1; mask < 32 / kStagedPiece; mask *= 2) {
    peak_bits = hk::Max(peak_bits, hk::ShuffleXor(peak_bits, mask));
  }
  const float peak = __builtin_bit_cast(float, peak_bits);
  const float inverse = 127 / peak;
  const float scale = peak * (1.0f / 127);

  constexpr uint32_t kRun = Least(kStagedPiece, StagedLayout::kSpan);
  constexpr float kRounder = 0x1.8p23f;  // A sum with this has an integer in its low bits.
#pragma GCC unroll 2
  for (uint32_t start = 0; start < kStagedPiece; start += kRun) {
    hk::Wide<uint8_t, kRun> codes;
    hk::Wide<float, kRun> levels;
    HALYARD_UNROLL
    for (uint32_t i = 0; i < kRun; ++i) {
      const auto bits = __builtin_bit_cast(uint32_t, values[start + i] * inverse + kRounder);
      codes[i] = bits;
      levels[i] = ToFloat(bits - __builtin_bit_cast(uint32_t, kRounder));
    }
    float sum = hk::Sum(levels);
    if constexpr (kRun < StagedLayout::kSpan) sum += hk::ShuffleXor(sum, 1);

    if (first >= layout.length) return;
    const uint32_t span = (first + start) / layout.kSpan;
    const uint32_t place = layout.codes_offset(span % 2) + span / 2 * layout.kSpan + first % 16;
    hk::StoreWide(reinterpret_cast<uint8_t*>(staged + place), codes);
    if (first % layout.kSpan != 0) return;
    reinterpret_cast<float*>(staged + layout.scales_offset())[span] = scale;
    reinterpret_cast<float*>(staged + layout.sums_offset())[span] = scale * sum;
  }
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
