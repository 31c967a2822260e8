// Stores 32 floats as one of HALYARD_GGML_STORABLE_BLOCKS, and rounds them as ggml does.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_QUANTIZE_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_QUANTIZE_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/formats.h"

namespace halyard::ggml {

using BlockValues = hk::Wide<float, 32>;

HALYARD_GGML_INLINE float InverseOrZero(float x) { return x == 0 ? 0 : 1 / x; }

// Returns the first of the values that are farthest from zero.
HALYARD_GGML_INLINE float Peak(const BlockValues& values) {
  float peak = 0;
  HALYARD_UNROLL
  for (uint32_t i = 0; i < 32; ++i) peak = hk::Abs(values[i]) > hk::Abs(peak) ? values[i] : peak;
  return peak;
}

// The codes of Q4_0 and Q5_0 start at the peak. Those of Q4_1 and Q5_1 span the values' range.
template <Quantized T>
HALYARD_GGML_INLINE void Quantize(const BlockValues& values, T& block) {
  constexpr bool kHasFifthBit = requires { block.high; };
  constexpr int32_t kLastCode = kHasFifthBit ? 31 : 15;
  float offset = 0;
  float scale = 0;
  if constexpr (T::kHasOffset) {
    float most = offset = values[0];
    HALYARD_UNROLL
    for (uint32_t i = 1; i < 32; ++i) {
      offset = hk::Min(offset, values[i]);
      most = hk::Max(most, values[i]);
    }
    scale = (most - offset) / kLastCode;
    block.offset = hk::Half(offset);
  } else {
    scale = Peak(values) / -T::kZero;
  }
  const float inverse = InverseOrZero(scale);
  uint32_t codes[32];
  HALYARD_UNROLL
  for (uint32_t i = 0; i < 32; ++i) {
    // This is a statement of its own, since a fused multiplication would break ties differently.
    const float level = (values[i] - offset) * inverse;
    codes[i] = hk::Min(static_cast<int32_t>(level + (T::kZero + 0.5f)), kLastCode);
  }
  block.scale = hk::Half(scale);
  block.codes.Set(codes);
  if constexpr (kHasFifthBit) block.high.Set(codes, 4);
}

// Ties go as in ggml's CPU backend for x86, which differs in them from its reference code.
HALYARD_GGML_INLINE void Quantize(const BlockValues& values, Q80& block) {
  const float peak = hk::Abs(Peak(values));
  const float inverse = peak == 0 ? 0 : 127 / peak;
  uint32_t codes[32];
  HALYARD_UNROLL
  for (uint32_t i = 0; i < 32; ++i) {
    codes[i] = static_cast<int32_t>(hk::RoundEven(values[i] * inverse));
  }
  block.scale = hk::Half(peak / 127);
  block.codes.Set(codes);
}

// The codes are the entries that are nearest when the peak is the first entry. The scale is then
// fitted to them by least squares, in which each value weighs as much as its square.
HALYARD_GGML_INLINE void Quantize(const BlockValues& values, Iq4Nl& block) {
  constexpr float kMinPeak = 1e-15f;
  const float peak = Peak(values);
  const float inverse = hk::Abs(peak) < kMinPeak ? 0 : 1 / (peak / kIq4Book.entries[0]);
  uint32_t codes[32] = {};
  float correlation = 0;
  float energy = 0;
  HALYARD_UNROLL
  for (uint32_t i = 0; i < 32; ++i) {
    float level = kIq4Book.entries[0];
    HALYARD_UNROLL
    for (uint32_t code = 1; code < 16; ++code) {
      const float entry = kIq4Book.entries[code];
      if (values[i] * inverse >= (static_cast<float>(kIq4Book.entries[code - 1]) + entry) / 2) {
        codes[i] = code;
        level = entry;
      }
    }
    const float weighted = values[i] * values[i] * level;
    correlation += weighted * values[i];
    energy += weighted * level;
  }
  block.scale = hk::Half(inverse != 0 && energy > 0 ? correlation / energy : 0);
  block.codes.Set(codes);
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_QUANTIZE_H_
