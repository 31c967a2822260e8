#include "samples/llm/engine/engine.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "samples/llm/kernels/interface.h"

namespace halyard::llm {

absl::StatusOr<Engine> Engine::Create(const Device& device, std::span<const std::byte> kernels,
                                      const Config& config, const Checkpoint& checkpoint,
                                      const EngineOptions& options) {
  if (options.max_length == 0 || options.chunk_tokens == 0) {
    return absl::InvalidArgumentError("max_length and chunk_tokens must not be 0");
  }
  Engine engine;
  engine.config_ = config;
  engine.options_ = options;
  HALYARD_ASSIGN_OR_RETURN(const Executable executable, device.LoadExecutable(kernels));
  const uint32_t cards = std::min(device.physical_device_count(), config.layers);
  for (uint32_t card = 0; card < cards; ++card) {
    const StageOptions share = {
        .card = AffinityOf(card),
        .layers = {config.layers * card / cards, config.layers * (card + 1) / cards},
        .max_length = options.max_length,
        .chunk_tokens = std::min(options.chunk_tokens, options.max_length),
    };
    HALYARD_ASSIGN_OR_RETURN(Stage stage,
                             Stage::Create(device, executable, config, checkpoint, share));
    engine.stages_.push_back(std::move(stage));
  }
  // Only now, so that all the cards load at once.
  for (const Stage& stage : engine.stages_) HALYARD_RETURN_IF_ERROR(stage.queue().Finish());
  return engine;
}

absl::Status Engine::Check(std::span<const Token> prompt) const {
  if (prompt.empty()) return absl::InvalidArgumentError("the prompt has no tokens");
  if (prompt.size() >= options_.max_length) {
    return absl::OutOfRangeError(absl::StrCat(
        "a prompt of ", prompt.size(), " tokens leaves no room within ", options_.max_length));
  }
  if (const Token highest = std::ranges::max(prompt); highest >= config_.vocabulary_size) {
    return absl::OutOfRangeError(absl::StrCat("the prompt has the token ", highest,
                                              ", but vocab_size is ", config_.vocabulary_size));
  }
  return absl::OkStatus();
}

// Prefills all but the last token. Decoding that one gives the first logits that are wanted.
absl::Status Engine::Start(std::span<const Token> prompt, Pipeline& pipeline) const {
  const Stage& stage = stages_.front();
  const Cursor cursor = {.position = static_cast<uint32_t>(prompt.size() - 1),
                         .token = prompt.back()};
  HALYARD_RETURN_IF_ERROR(stage.queue().Upload(stage.memory()[stage.passes().cursor],
                                               std::as_bytes(std::span(&cursor, 1))));
  HALYARD_RETURN_IF_ERROR(
      stage.queue().Upload(stage.memory()[stage.passes().prompt], std::as_bytes(prompt)));
  for (uint32_t first = 0; first < cursor.position; first += options_.chunk_tokens) {
    HALYARD_RETURN_IF_ERROR(
        pipeline.Prefill({first, std::min(options_.chunk_tokens, cursor.position - first)}));
  }
  return absl::OkStatus();
}

absl::StatusOr<Generation> Engine::Generate(std::span<const Token> prompt,
                                            absl::FunctionRef<absl::Status(Token)> on_token) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  HALYARD_RETURN_IF_ERROR(Check(prompt));
  Pipeline pipeline(stages_);
  HALYARD_RETURN_IF_ERROR(Start(prompt, pipeline));
  HALYARD_ASSIGN_OR_RETURN(Point next, pipeline.Decode());

  Generation generation;
  const size_t max_length = options_.max_length;
  for (size_t position = prompt.size(); position < max_length && !generation.ended; ++position) {
    // The device feeds itself, so the host stays one step ahead: the device works on the next token
    // while this one is shown.
    const Point ready = next;
    if (position + 1 < max_length) {
      HALYARD_ASSIGN_OR_RETURN(next, pipeline.Decode());
    }
    HALYARD_RETURN_IF_ERROR(WaitAll({ready}));
    const absl::Duration elapsed = absl::FromChrono(Clock::now() - start);
    if (generation.tokens.empty()) generation.prompt_time = elapsed;
    generation.decode_time = elapsed - generation.prompt_time;

    Token token = 0;
    std::memcpy(&token, stages_.back().tokens().data() + position * sizeof(Token), sizeof(Token));
    if (token == kNoToken) {
      return absl::InvalidArgumentError("the model computes NaN; its weights may be damaged");
    }
    generation.tokens.push_back(token);
    generation.ended = std::ranges::count(config_.end_tokens, token) != 0;
    HALYARD_RETURN_IF_ERROR(on_token(token));
  }
  return generation;
}

absl::StatusOr<std::vector<float>> Engine::DownloadLogits() const {
  std::vector<float> logits(config_.vocabulary_size);
  const Stage& stage = stages_.back();
  HALYARD_RETURN_IF_ERROR(stage.queue().Download(std::as_writable_bytes(std::span(logits)),
                                                 stage.memory()[stage.passes().logits]));
  return logits;
}

}  // namespace halyard::llm
