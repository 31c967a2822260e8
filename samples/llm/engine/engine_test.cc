#include "samples/llm/engine/engine.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "samples/llm/testing/plain_llama.h"
#include "samples/llm/testing/random_model.h"
#include "samples/llm/testing/test_device.h"

namespace halyard::llm {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

constexpr uint32_t kSeed = 7;
constexpr double kTolerance = 2e-4;  // Logits are near 1.

absl::Status Ignore(Token) { return absl::OkStatus(); }

std::string Message(const absl::Status& status) { return std::string(status.message()); }

std::vector<Token> Prompt(size_t length) {
  std::vector<Token> prompt(length);
  for (size_t i = 0; i < length; ++i) prompt[i] = (258 + 37 * i) % 259;
  return prompt;
}

struct LoadOptions {
  WriteOptions files = {};
  uint32_t chunk_tokens = EngineOptions().chunk_tokens;
  std::string after_driver = {};  // The rest of the URI.
};

class EngineTest : public DeviceTest {
 protected:
  // Goes through the files, as a real model does.
  absl::StatusOr<Engine> Load(const RandomModel& model, uint32_t max_length,
                              const LoadOptions& options = {}) {
    const std::filesystem::path folder = absl::StrCat(::testing::TempDir(), "llm-", getpid());
    const absl::Cleanup remove = [&folder] { std::filesystem::remove_all(folder); };
    HALYARD_RETURN_IF_ERROR(WriteModel(model, folder, options.files));
    HALYARD_ASSIGN_OR_RETURN(const Config config, ReadConfig(folder));
    HALYARD_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(folder));
    HALYARD_ASSIGN_OR_RETURN(device_, OpenDevice(Driver() + options.after_driver));
    return Engine::Create(device_, Kernels(), config, checkpoint,
                          {.max_length = max_length, .chunk_tokens = options.chunk_tokens});
  }

  static void ExpectPlainResults(const RandomModel& model, const Engine& engine,
                                 std::vector<Token> tokens, size_t max_length) {
    const size_t prompt_length = tokens.size();
    const absl::StatusOr<Generation> generation = engine.Generate(tokens, [&tokens](Token token) {
      tokens.push_back(token);
      return absl::OkStatus();
    });
    ASSERT_EQ(generation.status(), absl::OkStatus());
    ASSERT_EQ(tokens.size(), max_length);
    EXPECT_TRUE(std::ranges::equal(generation->tokens, std::span(tokens).subspan(prompt_length)));

    const std::vector<std::vector<double>> expected = PlainLogits(model, tokens);
    for (size_t i = prompt_length; i < max_length; ++i) {
      EXPECT_NEAR(expected[i - 1][tokens[i]], std::ranges::max(expected[i - 1]), kTolerance)
          << "at position " << i;
    }
    const std::vector<float> logits = engine.DownloadLogits().value();
    EXPECT_THAT(std::vector<double>(logits.begin(), logits.end()),
                Pointwise(DoubleNear(kTolerance), expected[max_length - 2]));
  }

  void ExpectPlainResults(const Config& config, const LoadOptions& options = {},
                          uint32_t prompt_length = 5, uint32_t max_length = 12) {
    const RandomModel model = MakeRandomModel(config, kSeed);
    const absl::StatusOr<Engine> engine = Load(model, max_length, options);
    ASSERT_EQ(engine.status(), absl::OkStatus());
    ExpectPlainResults(model, *engine, Prompt(prompt_length), max_length);
  }

  Config config_ = TinyConfig();
  Device device_;  // Of the last `Load`.
};

TEST_P(EngineTest, ComputesWithBfloat16) { ExpectPlainResults(config_); }

TEST_P(EngineTest, ComputesWithFloat16) {
  ExpectPlainResults(config_, {.files = {.type = ElementType::kFloat16}});
}

TEST_P(EngineTest, ComputesWithTheBitsOfFloat16ThatBfloat16Lacks) {
  RandomModel model = MakeRandomModel(config_, kSeed);
  for (auto& [name, tensor] : model.tensors) {
    for (float& value : tensor.values) value *= 15.0f / 16;  // Seven bits become eleven.
  }
  const LoadOptions options = {.files = {.type = ElementType::kFloat16}};
  ExpectPlainResults(model, Load(model, 6, options).value(), Prompt(5), 6);
}

TEST_P(EngineTest, ComputesWithFloat32InShards) {
  ExpectPlainResults(config_, {.files = {.type = ElementType::kFloat32, .shards = 3}});
}

TEST_P(EngineTest, ComputesWithATiedEmbeddingAndALargeEpsilon) {
  config_.tied_embedding = true;
  config_.norm_epsilon = 0.01;
  ExpectPlainResults(config_);
}

TEST_P(EngineTest, ComputesWithAnyGroupingOfHeads) {
  for (const uint32_t kv_heads : {1, 4}) {
    config_.kv_heads = kv_heads;
    ExpectPlainResults(config_);
  }
}

TEST_P(EngineTest, ComputesRowsAndHeadsWiderThanAWorkgroup) {
  config_.hidden_size = 1040;
  config_.head_size = 80;
  config_.heads = 3;
  config_.kv_heads = 1;
  config_.vocabulary_size = 601;
  ExpectPlainResults(config_, {}, /*prompt_length=*/3, /*max_length=*/5);
}

TEST_P(EngineTest, AttendsAcrossTiles) {
  for (const uint32_t max_length : {65, 66, 140}) {
    ExpectPlainResults(config_, {}, /*prompt_length=*/60, max_length);
  }
}

// All but the prompt's last token are prefilled, in bands of 16 and panels of 64.
TEST_P(EngineTest, PrefillsPromptsAroundTheEdgesOfTiles) {
  const RandomModel model = MakeRandomModel(config_, kSeed);
  for (const uint32_t prefilled : {0, 1, 15, 16, 17, 33, 63, 64, 65}) {
    SCOPED_TRACE(prefilled);
    ExpectPlainResults(model, Load(model, prefilled + 2).value(), Prompt(prefilled + 1),
                       prefilled + 2);
  }
}

TEST_P(EngineTest, PrefillsPromptsAroundTheEdgesOfChunks) {
  for (const uint32_t prefilled : {6, 7, 8, 14, 22}) {
    SCOPED_TRACE(prefilled);
    ExpectPlainResults(config_, {.chunk_tokens = 7}, prefilled + 1, prefilled + 3);
  }
}

TEST_P(EngineTest, PrefillsAPromptLongerThanTheDefaultChunk) {
  config_.context_length = 300;
  config_.heads = config_.kv_heads = 1;
  ExpectPlainResults(config_, {}, /*prompt_length=*/275, /*max_length=*/277);
}

TEST_P(EngineTest, PrefillsWithScoresAndGatesFarFromZero) {
  RandomModel model = MakeRandomModel(config_, kSeed);
  // Their powers overflow a float, but not the reference's doubles.
  for (float& value : model.tensors["model.layers.0.self_attn.q_proj.weight"].values) value *= 16;
  for (float& value : model.tensors["model.layers.0.mlp.gate_proj.weight"].values) value *= 64;
  ExpectPlainResults(model, Load(model, 22).value(), Prompt(20), 22);
}

// Matrix units may have nothing but halves, which end at 65,504 and have few bits under 2^-14.
TEST_P(EngineTest, PrefillsWithNumbersBeyondTheRangeOfHalves) {
  struct Case {
    const char* what;
    ElementType type;
    std::vector<std::pair<const char*, float>> factors;
  };
  const Case cases[] = {
      {"large activations", ElementType::kFloat16, {{"post_attention_layernorm", 0x1p10f}}},
      {"small activations",
       ElementType::kBfloat16,
       {{"input_layernorm", 0x1p-20f},
        {"self_attn.v_proj", 0x1p12f},
        {"self_attn.o_proj", 0x1p8f}}},
      {"large weights", ElementType::kBfloat16, {{"mlp.down_proj", 0x1p20f}}},
      {"small weights",
       ElementType::kBfloat16,
       {{"self_attn.v_proj", 0x1p-24f}, {"self_attn.o_proj", 0x1p24f}}},
  };
  for (const auto& [what, type, factors] : cases) {
    SCOPED_TRACE(what);
    RandomModel model = MakeRandomModel(config_, kSeed);
    for (const auto& [name, factor] : factors) {
      auto& tensor = model.tensors.at(absl::StrCat("model.layers.0.", name, ".weight"));
      for (float& value : tensor.values) value *= factor;
    }
    ExpectPlainResults(model, Load(model, 6, {.files = {.type = type}}).value(), Prompt(5), 6);
  }
}

TEST_P(EngineTest, ActivationsTakeTheMemoryOfOneLayerAndOneChunk) {
  const auto live_bytes = [this](uint32_t layers, uint32_t max_length) {
    config_.layers = layers;
    const Engine engine = Load(MakeRandomModel(config_, kSeed), max_length).value();
    return device_.memory().live_bytes;
  };
  constexpr uint64_t kLayerWeightBytes = 2 * 48 * (128 + 64 + 3 * 80);
  constexpr uint64_t kCacheBytes = 2 * 32 * sizeof(float);  // For one layer and one token.
  const uint64_t base = live_bytes(2, 512);
  EXPECT_LT(live_bytes(3, 512) - base, 1.05 * (kLayerWeightBytes + 512 * kCacheBytes));
  // A position also has its rotations and its token.
  EXPECT_LT(live_bytes(2, 1024) - base, 512 * (2 * kCacheBytes + 100));
}

// These list one card several times, which makes as many physical devices.
TEST_P(EngineTest, SplitsTheLayersOverCards) {
  config_.layers = 3;
  const RandomModel model = MakeRandomModel(config_, kSeed);
  for (const char* cards : {"://0,0", "://0,0,0?peer=0"}) {
    SCOPED_TRACE(cards);
    const Engine engine = Load(model, 20, {.chunk_tokens = 3, .after_driver = cards}).value();
    const uint64_t all_bytes = device_.memory().live_bytes;
    for (uint32_t card = 0; card < device_.physical_device_count(); ++card) {
      EXPECT_LT(device_.memory(AffinityOf(card)).live_bytes, all_bytes * 3 / 4);
    }
    const auto give_up = [](Token) { return absl::CancelledError("enough"); };
    EXPECT_EQ(engine.Generate(Prompt(2), give_up).status(), absl::CancelledError("enough"));
    ExpectPlainResults(model, engine, Prompt(17), 20);
  }
}

TEST_P(EngineTest, GivesATiedEmbeddingToTheFirstCardAndTheLast) {
  config_.tied_embedding = true;
  ExpectPlainResults(config_, {.files = {.type = ElementType::kFloat32}, .after_driver = "://0,0"});
}

TEST_P(EngineTest, LeavesOutCardsThatNoLayerIsLeftFor) {
  config_.layers = 1;
  ExpectPlainResults(config_, {.after_driver = "://0,0"});
  EXPECT_EQ(device_.memory(AffinityOf(1)).peak_bytes, 0);
}

TEST_P(EngineTest, ScalesRotationsAsLlama3Does) {
  config_.rope_theta = 500;
  config_.rope_scaling = {.factor = 8, .original_context_length = 64};
  ExpectPlainResults(config_, {}, /*prompt_length=*/30, /*max_length=*/40);
}

TEST_P(EngineTest, EachGenerationStartsAfresh) {
  const RandomModel model = MakeRandomModel(config_, kSeed);
  const Engine engine = Load(model, 12).value();
  const auto give_up = [](Token) { return absl::CancelledError("enough"); };
  EXPECT_EQ(engine.Generate(Prompt(3), give_up).status(), absl::CancelledError("enough"));
  ExpectPlainResults(model, engine, Prompt(11), 12);
  ExpectPlainResults(model, engine, {42}, 12);
}

TEST_P(EngineTest, StopsAtAnEndToken) {
  RandomModel model = MakeRandomModel(config_, kSeed);
  std::vector<Token> tokens = Load(model, 12).value().Generate(Prompt(3), Ignore).value().tokens;
  model.config.end_tokens = {1000, tokens[3]};
  tokens.erase(std::ranges::find(tokens, tokens[3]) + 1, tokens.end());

  const Generation generation = Load(model, 12).value().Generate(Prompt(3), Ignore).value();
  EXPECT_TRUE(generation.ended);
  EXPECT_EQ(generation.tokens, tokens);
}

TEST_P(EngineTest, TheLowestTokenWinsATie) {
  RandomModel model = MakeRandomModel(config_, kSeed);
  std::ranges::fill(model.tensors["lm_head.weight"].values, 0.0f);
  EXPECT_THAT(Load(model, 3).value().Generate(Prompt(1), Ignore).value().tokens, ElementsAre(0, 0));
}

TEST_P(EngineTest, NanInTheWeightsIsAnError) {
  RandomModel model = MakeRandomModel(config_, kSeed);
  model.tensors["model.layers.0.mlp.up_proj.weight"].values[9] = std::nanf("");
  EXPECT_THAT(Message(Load(model, 12).value().Generate(Prompt(3), Ignore).status()),
              HasSubstr("NaN"));
}

TEST_P(EngineTest, RefusesFloat32BeyondFloat16) {
  RandomModel model = MakeRandomModel(config_, kSeed);
  model.tensors["lm_head.weight"].values[9] = 70000;
  EXPECT_THAT(Message(Load(model, 12, {.files = {.type = ElementType::kFloat32}}).status()),
              HasSubstr("lm_head.weight holds 70000"));
}

TEST_P(EngineTest, RefusesBadPromptsAndGoesOnWorking) {
  const RandomModel model = MakeRandomModel(config_, kSeed);
  const Engine engine = Load(model, 8).value();
  const auto error = [&engine](const std::vector<Token>& prompt) {
    return Message(engine.Generate(prompt, Ignore).status());
  };
  EXPECT_THAT(error({}), HasSubstr("no tokens"));
  EXPECT_THAT(error(Prompt(8)), HasSubstr("no room"));
  EXPECT_THAT(error({1, 259}), HasSubstr("token 259"));
  ExpectPlainResults(model, engine, Prompt(2), 8);
}

TEST_P(EngineTest, RefusesEmptyChunks) {
  EXPECT_THAT(Message(Load(MakeRandomModel(config_, kSeed), 8, {.chunk_tokens = 0}).status()),
              HasSubstr("chunk_tokens"));
}

TEST_P(EngineTest, RefusesACacheBeyondTheKernelsReach) {
  const absl::Status status = Load(MakeRandomModel(config_, kSeed), 1 << 26).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kOutOfRange);
  EXPECT_THAT(Message(status), HasSubstr("keys"));
}

TEST_P(EngineTest, ReportsExhaustedMemory) {
  const RandomModel model = MakeRandomModel(config_, kSeed);
  EXPECT_EQ(Load(model, 1 << 20, {.after_driver = "?memory_limit=16MiB"}).status().code(),
            absl::StatusCode::kResourceExhausted);
}

INSTANTIATE_TEST_SUITE_P(, EngineTest, DeviceTest::Names(), DeviceTest::Name);

}  // namespace
}  // namespace halyard::llm
