#include "samples/llm/model/config.h"

#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"
#include "samples/llm/kernels/interface.h"
#include "samples/llm/model/file.h"
#include "samples/llm/model/json.h"

namespace halyard::llm {
namespace {

uint32_t Size(const Json& json) { return static_cast<uint32_t>(json.Integer(1, kMaxDimension)); }

Json FirstPresent(const Json& json, const Json& fallback) {
  return json.is_null() ? fallback : json;
}

void RefuseOtherArchitectures(const Json& json) {
  json["model_type"].Allow({R"("llama")"});
  for (const Json& name : json["architectures"].Items()) name.Allow({R"("LlamaForCausalLM")"});
  json["hidden_act"].Allow({R"("silu")", R"("swish")", "null"});
  for (const char* key : {"attention_bias", "mlp_bias", "rope_interleaved"}) {
    json[key].Allow({"false", "null"});
  }
  for (const char* key : {"quantization_config", "sliding_window", "auto_map"}) {
    json[key].Allow({"null"});
  }
}

void ReadSizes(const Json& json, Config& config) {
  config.layers = Size(json["num_hidden_layers"]);
  config.hidden_size = Size(json["hidden_size"]);
  config.intermediate_size = Size(json["intermediate_size"]);
  config.vocabulary_size = Size(json["vocab_size"]);
  config.context_length = Size(json["max_position_embeddings"]);
  const Json heads = json["num_attention_heads"];
  const Json head_size = json["head_dim"];
  config.heads = Size(heads);
  config.kv_heads = Size(FirstPresent(json["num_key_value_heads"], heads));
  config.head_size = head_size.is_null() ? config.hidden_size / config.heads : Size(head_size);

  const auto check_width = [](const Json& source, uint32_t width, const char* subject) {
    if (width != 0 && width % kWidthMultiple == 0) return;
    source.Refuse(absl::StrCat(subject, " must be a multiple of ", kWidthMultiple));
  };
  check_width(json["hidden_size"], config.hidden_size, "it");
  check_width(json["intermediate_size"], config.intermediate_size, "it");
  check_width(FirstPresent(head_size, heads), config.head_size, "the size of a head");
  if (config.heads % config.kv_heads != 0) {
    heads.Refuse("must be a multiple of num_key_value_heads");
  }
  if (uint64_t{config.heads} * config.head_size > kMaxDimension) {
    heads.Refuse(absl::StrCat("all heads together may have ", kMaxDimension, " elements"));
  }
}

void ReadRope(const Json& json, Config& config) {
  // Transformers 5 writes `rope_parameters`, with the base inside it.
  const Json rope = FirstPresent(json["rope_scaling"], json["rope_parameters"]);
  const Json theta = FirstPresent(rope["rope_theta"], json["rope_theta"]);
  if (!theta.is_null()) config.rope_theta = theta.Positive();
  FirstPresent(rope["partial_rotary_factor"], json["partial_rotary_factor"])
      .Allow({"1", "1.0", "null"});

  const Json type = FirstPresent(rope["rope_type"], rope["type"]);
  type.Allow({R"("default")", R"("llama3")", "null"});
  if (type.is_null() || type.String() != "llama3") return;
  config.rope_scaling = {
      .factor = rope["factor"].Positive(),
      .low_frequency_factor = rope["low_freq_factor"].Positive(),
      .high_frequency_factor = rope["high_freq_factor"].Positive(),
      .original_context_length = Size(rope["original_max_position_embeddings"]),
  };
  if (config.rope_scaling->high_frequency_factor <= config.rope_scaling->low_frequency_factor) {
    rope["high_freq_factor"].Refuse("must be above low_freq_factor");
  }
}

void ReadEndTokens(const Json& json, Config& config) {
  const Json ids = json["eos_token_id"];
  if (ids.is_null()) return;
  config.end_tokens.clear();
  for (const Json& id : ids.is_array() ? ids.Items() : std::vector<Json>{ids}) {
    config.end_tokens.push_back(static_cast<Token>(id.Integer(0, kMaxDimension)));
  }
}

}  // namespace

absl::StatusOr<Config> ReadConfig(const std::filesystem::path& folder) {
  HALYARD_ASSIGN_OR_RETURN(const Json json, Json::Read(folder / "config.json"));
  Config config;
  RefuseOtherArchitectures(json);
  ReadSizes(json, config);
  ReadRope(json, config);
  ReadEndTokens(json, config);
  if (!json["rms_norm_eps"].is_null()) config.norm_epsilon = json["rms_norm_eps"].Positive();
  config.tied_embedding = json["tie_word_embeddings"].Bool(/*if_null=*/false);
  HALYARD_RETURN_IF_ERROR(json.status());

  if (const auto file = folder / "generation_config.json"; Exists(file)) {
    HALYARD_ASSIGN_OR_RETURN(const Json generation, Json::Read(file));
    ReadEndTokens(generation, config);
    HALYARD_RETURN_IF_ERROR(generation.status());
  }
  return config;
}

}  // namespace halyard::llm
