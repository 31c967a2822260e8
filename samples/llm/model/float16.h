// Conversions of single 16-bit floats, which C++20 lacks.

#ifndef HALYARD_SAMPLES_LLM_MODEL_FLOAT16_H_
#define HALYARD_SAMPLES_LLM_MODEL_FLOAT16_H_

#include <bit>
#include <cmath>
#include <cstdint>

namespace halyard::llm {

inline float FromBfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline float FromFloat16(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000u) << 16;
  const uint32_t magnitude = (bits & 0x7FFFu) << 13;
  if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | 0x7F800000 | magnitude);
  return std::bit_cast<float>(sign | magnitude) * 0x1p112f;  // The biases are 127 and 15.
}

// False for what would round to infinity, and for NaN.
inline bool FitsFloat16(float value) { return std::abs(value) < 65520.0f; }

// Rounds a value that fits to the nearest, and ties to even.
inline uint16_t ToFloat16(float value) {
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (magnitude < 0x1p-14f) {  // Subnormal: a count of the smallest step.
    return static_cast<uint16_t>(sign | std::lrint(magnitude * 0x1p24f));
  }
  const auto bits = std::bit_cast<uint32_t>(magnitude * 0x1p-112f);
  return static_cast<uint16_t>(sign | (bits + 0xFFF + (bits >> 13 & 1)) >> 13);
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_MODEL_FLOAT16_H_
