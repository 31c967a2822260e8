#include "samples/llm/engine/engine.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "llm_kernels.h"
#include "llm_portable_kernels.h"
#include "samples/llm/testing/plain_llama.h"
#include "samples/llm/testing/random_model.h"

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

// The parameter is a driver, or "portable" for the GPUs' C++ kernels on the CPU.
class EngineTest : public ::testing::TestWithParam<std::string> {
 protected:
  // Goes through the files, as a real model does.
  static absl::StatusOr<Engine> Load(const RandomModel& model, uint32_t max_length,
                                     const WriteOptions& options = {}, const char* uri_query = "") {
    const std::filesystem::path folder = absl::StrCat(::testing::TempDir(), "llm-", getpid());
    const absl::Cleanup remove = [&folder] { std::filesystem::remove_all(folder); };
    HALYARD_RETURN_IF_ERROR(WriteModel(model, folder, options));
    HALYARD_ASSIGN_OR_RETURN(const Config config, ReadConfig(folder));
    HALYARD_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(folder));
    const bool portable = GetParam() == "portable";
    HALYARD_ASSIGN_OR_RETURN(const Device device,
                             OpenDevice((portable ? "cpu" : GetParam()) + uri_query));
    return Engine::Create(device, portable ? llm_portable_kernels() : llm_kernels(), config,
                          checkpoint, max_length);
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

  static void ExpectPlainResults(const Config& config, const WriteOptions& options = {},
                                 uint32_t prompt_length = 5, uint32_t max_length = 12) {
    const RandomModel model = MakeRandomModel(config, kSeed);
    const absl::StatusOr<Engine> engine = Load(model, max_length, options);
    ASSERT_EQ(engine.status(), absl::OkStatus());
    ExpectPlainResults(model, *engine, Prompt(prompt_length), max_length);
  }

  Config config_ = TinyConfig();
};

TEST_P(EngineTest, ComputesWithBfloat16) { ExpectPlainResults(config_); }

TEST_P(EngineTest, ComputesWithFloat16) {
  ExpectPlainResults(config_, {.type = ElementType::kFloat16});
}

TEST_P(EngineTest, ComputesWithFloat32InShards) {
  ExpectPlainResults(config_, {.type = ElementType::kFloat32, .shards = 3});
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
  config_.layers = 1;
  config_.hidden_size = 1040;
  config_.head_size = 80;
  config_.heads = 3;
  config_.kv_heads = 1;
  config_.vocabulary_size = 601;
  ExpectPlainResults(config_, {}, /*prompt_length=*/2, /*max_length=*/5);
}

TEST_P(EngineTest, AttendsAcrossTiles) {
  for (const uint32_t max_length : {65, 66, 140}) {
    ExpectPlainResults(config_, {}, /*prompt_length=*/60, max_length);
  }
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
  EXPECT_THAT(Message(Load(model, 12, {.type = ElementType::kFloat32}).status()),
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

TEST_P(EngineTest, ReportsExhaustedMemory) {
  const RandomModel model = MakeRandomModel(config_, kSeed);
  EXPECT_EQ(Load(model, 1 << 20, {}, "?memory_limit=16MiB").status().code(),
            absl::StatusCode::kResourceExhausted);
}

INSTANTIATE_TEST_SUITE_P(, EngineTest, ::testing::Values("cpu", "portable", "vulkan", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace halyard::llm
