// The architecture of a Llama-style model.

#ifndef HALYARD_SAMPLES_LLM_MODEL_CONFIG_H_
#define HALYARD_SAMPLES_LLM_MODEL_CONFIG_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"

namespace halyard::llm {

using Token = uint32_t;

// No size or token id is above this, so a product of two cannot overflow 64 bits.
inline constexpr uint32_t kMaxDimension = 1 << 24;

// Llama 3's way to a longer context: slow rotations get slower by `factor`, and fast ones stay.
struct RopeScaling {
  double factor = 1;
  double low_frequency_factor = 1;
  double high_frequency_factor = 4;
  uint32_t original_context_length = 0;
};

struct Config {
  uint32_t layers = 0;
  uint32_t hidden_size = 0;
  uint32_t intermediate_size = 0;
  uint32_t heads = 0;
  uint32_t kv_heads = 0;
  uint32_t head_size = 0;
  uint32_t vocabulary_size = 0;
  uint32_t context_length = 0;
  double norm_epsilon = 1e-6;
  double rope_theta = 10000;
  std::optional<RopeScaling> rope_scaling = {};
  bool tied_embedding = false;  // The embedding is also the output matrix.
  std::vector<Token> end_tokens = {};
};

// Reads config.json, and generation_config.json if there is one. A setting that would change the
// result and is not implemented is refused by name.
absl::StatusOr<Config> ReadConfig(const std::filesystem::path& folder);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_MODEL_CONFIG_H_
