#include "samples/llm/engine/engine.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "samples/llm/engine/weights.h"
#include "samples/llm/kernels/interface.h"

namespace halyard::llm {

absl::StatusOr<Engine> Engine::Create(const Device& device, std::span<const std::byte> kernels,
                                      const Config& config, const Checkpoint& checkpoint,
                                      uint32_t max_length) {
  Engine engine;
  engine.config_ = config;
  engine.max_length_ = max_length;
  HALYARD_ASSIGN_OR_RETURN(engine.queue_, device.CreateQueue());
  HALYARD_ASSIGN_OR_RETURN(const Executable executable, device.LoadExecutable(kernels));
  HALYARD_ASSIGN_OR_RETURN(const Weights weights,
                           UploadWeights(device, engine.queue_, config, checkpoint));
  HALYARD_ASSIGN_OR_RETURN(
      engine.step_, RecordStep(device, engine.queue_, executable, config, weights, max_length));
  HALYARD_RETURN_IF_ERROR(engine.queue_.Finish());
  return engine;
}

absl::Status Engine::Start(std::span<const Token> prompt) const {
  if (prompt.empty()) return absl::InvalidArgumentError("the prompt has no tokens");
  if (prompt.size() >= max_length_) {
    return absl::OutOfRangeError(
        absl::StrCat("a prompt of ", prompt.size(), " tokens leaves no room within ", max_length_));
  }
  if (const Token highest = std::ranges::max(prompt); highest >= config_.vocabulary_size) {
    return absl::OutOfRangeError(absl::StrCat("the prompt has the token ", highest,
                                              ", but vocab_size is ", config_.vocabulary_size));
  }
  HALYARD_RETURN_IF_ERROR(queue_.Fill(step_.position, uint32_t{0}));
  return queue_.Upload(step_.tokens, std::as_bytes(prompt));
}

absl::StatusOr<Generation> Engine::Generate(std::span<const Token> prompt,
                                            absl::FunctionRef<absl::Status(Token)> on_token) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  HALYARD_RETURN_IF_ERROR(Start(prompt));

  Generation generation;
  const Semaphore steps_done;  // At n, the token at position n is there.
  size_t steps_queued = 0;
  for (size_t position = prompt.size(); position < max_length_ && !generation.ended; ++position) {
    // The device feeds itself, so the host queues the whole prompt at once, and then stays one step
    // ahead: the device works on the next token while this one is shown.
    while (steps_queued < std::min<size_t>(position + 1, max_length_ - 1)) {
      const CommandBuffer& commands = ++steps_queued < prompt.size() ? step_.read : step_.predict;
      HALYARD_RETURN_IF_ERROR(
          queue_.Execute(commands, {}, {.signal = {steps_done.At(steps_queued)}}));
    }
    HALYARD_RETURN_IF_ERROR(steps_done.Wait(position));
    const absl::Duration elapsed = absl::FromChrono(Clock::now() - start);
    if (generation.tokens.empty()) generation.prompt_time = elapsed;
    generation.decode_time = elapsed - generation.prompt_time;

    Token token = 0;
    std::memcpy(&token, step_.tokens.data() + position * sizeof(Token), sizeof(Token));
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
  HALYARD_RETURN_IF_ERROR(queue_.Download(std::as_writable_bytes(std::span(logits)), step_.logits));
  return logits;
}

}  // namespace halyard::llm
