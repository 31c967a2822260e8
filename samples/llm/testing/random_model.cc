#include "samples/llm/testing/random_model.h"

#include <bit>
#include <cmath>
#include <fstream>
#include <random>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "nlohmann/json.hpp"
#include "samples/llm/testing/float16.h"
#include "samples/llm/text/bpe.h"

namespace halyard::llm {
namespace {

using nlohmann::json;
using Files = std::map<std::string, std::string>;

constexpr char kChatMl[] =
    "{% for message in messages %}"
    "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";

json ConfigJson(const Config& config) {
  json result = {
      {"model_type", "llama"},
      {"num_hidden_layers", config.layers},
      {"hidden_size", config.hidden_size},
      {"intermediate_size", config.intermediate_size},
      {"num_attention_heads", config.heads},
      {"num_key_value_heads", config.kv_heads},
      {"head_dim", config.head_size},
      {"vocab_size", config.vocabulary_size},
      {"max_position_embeddings", config.context_length},
      {"rms_norm_eps", config.norm_epsilon},
      {"rope_theta", config.rope_theta},
      {"tie_word_embeddings", config.tied_embedding},
      {"eos_token_id", config.end_tokens},
  };
  if (const auto& scaling = config.rope_scaling) {
    result["rope_scaling"] = {
        {"rope_type", "llama3"},
        {"factor", scaling->factor},
        {"low_freq_factor", scaling->low_frequency_factor},
        {"high_freq_factor", scaling->high_frequency_factor},
        {"original_max_position_embeddings", scaling->original_context_length},
    };
  }
  return result;
}

json TokenizerJson(const Config& config) {
  json vocabulary;
  for (int byte = 0; byte < 256; ++byte) {
    vocabulary[SpellBytes(std::string(1, static_cast<char>(byte)))] = byte;
  }
  vocabulary["<|im_start|>"] = 256;
  vocabulary["<|im_end|>"] = 257;
  for (Token token = 258; token < config.vocabulary_size; ++token) {
    vocabulary[SpellBytes(absl::StrCat(" #", token))] = token;
  }
  const auto special = [](Token id, const char* text) -> json {
    return {{"id", id},        {"content", text}, {"special", true},    {"single_word", false},
            {"lstrip", false}, {"rstrip", false}, {"normalized", false}};
  };
  const json byte_level = {
      {"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", true}};
  return {
      {"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", json::array()}}},
      {"added_tokens", {special(256, "<|im_start|>"), special(257, "<|im_end|>")}},
      {"pre_tokenizer", byte_level},
      {"decoder", byte_level},
  };
}

template <typename T>
void AppendBytes(T value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

// Gives the `dtype` of what it appended.
const char* AppendValues(const std::vector<float>& values, ElementType type, std::string& bytes) {
  if (type == ElementType::kFloat32) {
    for (const float value : values) AppendBytes(value, bytes);
    return "F32";
  }
  if (type == ElementType::kFloat16) {
    for (const float value : values) AppendBytes(ToFloat16(value), bytes);
    return "F16";
  }
  for (const float value : values) {
    AppendBytes<uint16_t>(std::bit_cast<uint32_t>(value) >> 16, bytes);
  }
  return "BF16";
}

Files WeightFiles(const RandomModel& model, const WriteOptions& options) {
  Files files;
  std::map<std::string, json> headers;
  json weight_map;
  for (const auto& [name, tensor] : model.tensors) {
    const std::string file =
        options.shards == 1
            ? kWeightsFile
            : absl::StrFormat("model-%05d-of-%05d.safetensors",
                              weight_map.size() % options.shards + 1, options.shards);
    std::string& data = files[file];
    const size_t begin = data.size();
    const char* dtype = AppendValues(tensor.values, options.type, data);
    headers[file][name] = {
        {"dtype", dtype}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
    weight_map[name] = file;
  }
  for (auto& [file, header] : headers) {
    header["__metadata__"]["format"] = "pt";
    const std::string text = header.dump();
    std::string size;
    AppendBytes(uint64_t{text.size()}, size);
    files[file].insert(0, size + text);
  }
  if (options.shards > 1) {
    files[kShardIndexFile] = json{{"metadata", json::object()}, {"weight_map", weight_map}}.dump(2);
  }
  return files;
}

}  // namespace

Config TinyConfig() {
  return {.layers = 2,
          .hidden_size = 48,
          .intermediate_size = 80,
          .heads = 4,
          .kv_heads = 2,
          .head_size = 16,
          .vocabulary_size = 259,
          .context_length = 256};
}

RandomModel MakeRandomModel(const Config& config, uint32_t seed) {
  RandomModel model = {config, {}};
  std::mt19937 random(seed);
  // Values have seven bits and a power of two for a scale, which keeps activations near 1.
  const auto add_matrix = [&](const std::string& name, uint64_t rows, uint64_t columns) {
    const int exponent = -6 - std::ilogb(std::sqrt(columns));
    std::vector<float> values(rows * columns);
    for (float& value : values) {
      value = std::ldexp(static_cast<float>(random() % 255) - 127, exponent);
    }
    model.tensors[name + ".weight"] = {{rows, columns}, std::move(values)};
  };
  const auto add_gain = [&](const std::string& name) {
    std::vector<float> values(config.hidden_size);
    for (float& value : values) value = static_cast<float>(32 + random() % 64) / 64;
    model.tensors[name + ".weight"] = {{config.hidden_size}, std::move(values)};
  };

  const uint64_t hidden = config.hidden_size;
  const uint64_t queries = config.heads * config.head_size;
  const uint64_t keys = config.kv_heads * config.head_size;
  add_matrix("model.embed_tokens", config.vocabulary_size, hidden);
  for (uint32_t i = 0; i < config.layers; ++i) {
    const std::string layer = absl::StrCat("model.layers.", i, ".");
    add_gain(layer + "input_layernorm");
    add_matrix(layer + "self_attn.q_proj", queries, hidden);
    add_matrix(layer + "self_attn.k_proj", keys, hidden);
    add_matrix(layer + "self_attn.v_proj", keys, hidden);
    add_matrix(layer + "self_attn.o_proj", hidden, queries);
    add_gain(layer + "post_attention_layernorm");
    add_matrix(layer + "mlp.gate_proj", config.intermediate_size, hidden);
    add_matrix(layer + "mlp.up_proj", config.intermediate_size, hidden);
    add_matrix(layer + "mlp.down_proj", hidden, config.intermediate_size);
  }
  add_gain("model.norm");
  if (!config.tied_embedding) add_matrix("lm_head", config.vocabulary_size, hidden);
  return model;
}

absl::Status WriteModel(const RandomModel& model, const std::filesystem::path& folder,
                        const WriteOptions& options) {
  Files files = WeightFiles(model, options);
  files["config.json"] = ConfigJson(model.config).dump(2);
  files["tokenizer.json"] = TokenizerJson(model.config).dump(2);
  files["tokenizer_config.json"] = json{{"chat_template", kChatMl}}.dump(2);

  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot create " + folder.string());
  for (const auto& [name, bytes] : files) {
    if (!(std::ofstream(folder / name, std::ios::binary) << bytes << std::flush)) {
      return absl::UnknownError("cannot write " + (folder / name).string());
    }
  }
  return absl::OkStatus();
}

}  // namespace halyard::llm
