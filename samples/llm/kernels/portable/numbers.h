// The short vectors and 16-bit numbers of the portable kernels.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_NUMBERS_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_NUMBERS_H_

#include <cstdint>

#include "../interface.h"
#include "halyard/kernel.h"

namespace halyard::llm {

inline constexpr float kLowest = -3.402823466e38f;

// Each of these is one load.
using Floats = float __attribute__((vector_size(16)));
using EightWeights = uint32_t __attribute__((vector_size(16)));

inline uint32_t Min(uint32_t a, uint32_t b) { return a < b ? a : b; }
inline float Max(float a, float b) { return a < b ? b : a; }

inline float Sum(Floats v) { return (v[0] + v[1]) + (v[2] + v[3]); }

// Inner loops pass a constant for `format`.
[[gnu::always_inline]] inline float ToFloat(uint32_t low_bits, uint32_t format) {
  if (format == kFloat16) return kernel::HalfToFloat(static_cast<uint16_t>(low_bits));
  return __builtin_bit_cast(float, low_bits << 16);
}

[[gnu::always_inline]] inline float WeightAt(EightWeights eight, uint32_t index, uint32_t format) {
  return ToFloat(eight[index / 2] >> index % 2 * 16, format);
}

// Four consecutive weights.
[[gnu::always_inline]] inline Floats Unpack(uint32_t first, uint32_t second, uint32_t format) {
  return Floats{ToFloat(first, format), ToFloat(first >> 16, format), ToFloat(second, format),
                ToFloat(second >> 16, format)};
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_NUMBERS_H_
