#include "samples/llm/engine/rope.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace halyard::llm {
namespace {

// In radians per position.
double Frequency(const Config& config, size_t pair) {
  const double frequency =
      std::pow(config.rope_theta, -2.0 * static_cast<double>(pair) / config.head_size);
  if (!config.rope_scaling) return frequency;
  const RopeScaling& scaling = *config.rope_scaling;
  const double turns = frequency * scaling.original_context_length / (2 * std::numbers::pi);
  const double kept = (turns - scaling.low_frequency_factor) /
                      (scaling.high_frequency_factor - scaling.low_frequency_factor);
  return std::lerp(frequency / scaling.factor, frequency, std::clamp(kept, 0.0, 1.0));
}

}  // namespace

std::vector<float> RotationTable(const Config& config, uint32_t positions) {
  std::vector<float> table(size_t{positions} * config.head_size);
  for (size_t pair = 0; pair < config.head_size / 2; ++pair) {
    const double frequency = Frequency(config, pair);
    for (uint32_t position = 0; position < positions; ++position) {
      const size_t index = size_t{position} * config.head_size + 2 * pair;
      table[index] = static_cast<float>(std::cos(frequency * position));
      table[index + 1] = static_cast<float>(std::sin(frequency * position));
    }
  }
  return table;
}

}  // namespace halyard::llm
