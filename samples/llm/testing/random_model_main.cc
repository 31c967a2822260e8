// Writes a model with random weights, in the files of a real one.

#include <cstdint>
#include <iostream>
#include <map>
#include <string>

#include "CLI/CLI.hpp"
#include "samples/llm/testing/random_model.h"

int main(int argc, char** argv) {
  using halyard::llm::ElementType;
  const std::map<std::string, ElementType> types = {{"bf16", ElementType::kBfloat16},
                                                    {"f16", ElementType::kFloat16},
                                                    {"f32", ElementType::kFloat32}};
  halyard::llm::Config config = halyard::llm::TinyConfig();
  halyard::llm::WriteOptions options;
  std::string folder;
  std::string type = "bf16";
  uint32_t seed = 1;

  CLI::App app("Writes a Llama-style model with random weights.");
  app.footer(R"(Without options it is tiny. This has the shape of SmolLM2-135M:
  llm_random_model FOLDER --layers 30 --hidden-size 576 --intermediate-size 1536 --heads 9 \
      --kv-heads 3 --head-size 64 --vocabulary-size 49152 --context-length 8192 --tied)");
  app.option_defaults()->always_capture_default();
  app.add_option("folder", folder)->required();
  app.add_option("--seed", seed);
  app.add_option("--type", type)->check(CLI::IsMember(types));
  app.add_flag("--tied", config.tied_embedding);
  const auto add_size = [&app](const char* name, uint32_t& size) {
    app.add_option(name, size)->check(CLI::Range(1u, halyard::llm::kMaxDimension));
  };
  add_size("--shards", options.shards);
  add_size("--layers", config.layers);
  add_size("--hidden-size", config.hidden_size);
  add_size("--intermediate-size", config.intermediate_size);
  add_size("--heads", config.heads);
  add_size("--kv-heads", config.kv_heads);
  add_size("--head-size", config.head_size);
  add_size("--vocabulary-size", config.vocabulary_size);
  add_size("--context-length", config.context_length);
  CLI11_PARSE(app, argc, argv);

  options.type = types.at(type);
  const absl::Status status = WriteModel(MakeRandomModel(config, seed), folder, options);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
