// A conversion to 16-bit floats, which C++20 lacks.

#ifndef HALYARD_SAMPLES_LLM_TESTING_FLOAT16_H_
#define HALYARD_SAMPLES_LLM_TESTING_FLOAT16_H_

#include <bit>
#include <cmath>
#include <cstdint>

namespace halyard::llm {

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

#endif  // HALYARD_SAMPLES_LLM_TESTING_FLOAT16_H_
