// Models of any shape with random weights, so that tests need no download.

#ifndef HALYARD_SAMPLES_LLM_TESTING_RANDOM_MODEL_H_
#define HALYARD_SAMPLES_LLM_TESTING_RANDOM_MODEL_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/config.h"

namespace halyard::llm {

struct RandomTensor {
  std::vector<uint64_t> shape;
  std::vector<float> values;  // Every `ElementType` holds them exactly.
};

struct RandomModel {
  Config config;
  std::map<std::string, RandomTensor> tensors;
};

struct WriteOptions {
  ElementType type = ElementType::kBfloat16;
  uint32_t shards = 1;
};

// A small shape with grouped queries, a vocabulary that fills no whole workgroup, and no end token.
Config TinyConfig();

// The same seed gives the same weights on every platform.
RandomModel MakeRandomModel(const Config& config, uint32_t seed);

// Writes the files as Hugging Face would. The tokenizer has the 256 bytes as its first tokens, then
// <|im_start|> and <|im_end|>, then words such as " #258". The chat template is ChatML.
absl::Status WriteModel(const RandomModel& model, const std::filesystem::path& folder,
                        const WriteOptions& options = {});

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TESTING_RANDOM_MODEL_H_
