// Greedy generation with a Llama-style model, on any device.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_ENGINE_H_
#define HALYARD_SAMPLES_LLM_ENGINE_ENGINE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "halyard/halyard.h"
#include "samples/llm/engine/pipeline.h"
#include "samples/llm/engine/stage.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/config.h"

namespace halyard::llm {

struct Generation {
  std::vector<Token> tokens;   // With the end token, if one came.
  bool ended = false;          // By an end token, and not by a limit.
  absl::Duration prompt_time;  // Until the first token.
  absl::Duration decode_time;  // From the first token to the last.
};

struct EngineOptions {
  // The most tokens that a prompt and its continuation have together.
  uint32_t max_length = 0;
  // The prompt is read this many tokens at a time, which bounds the memory for activations.
  uint32_t chunk_tokens = 256;
};

// It belongs to one thread at a time.
class Engine {
 public:
  // Loads the weights, with the layers split evenly over the device's cards. `kernels` is an
  // executable with those of kernels/interface.h.
  static absl::StatusOr<Engine> Create(const Device& device, std::span<const std::byte> kernels,
                                       const Config& config, const Checkpoint& checkpoint,
                                       const EngineOptions& options);

  // Continues `prompt` until an end token or `max_length`, and passes on each token as it comes. An
  // error from `on_token` ends it. Each call starts a new sequence.
  absl::StatusOr<Generation> Generate(std::span<const Token> prompt,
                                      absl::FunctionRef<absl::Status(Token)> on_token) const;

  // Those of the last token, after a generation that reached `max_length`.
  absl::StatusOr<std::vector<float>> DownloadLogits() const;

 private:
  Engine() = default;

  absl::Status Check(std::span<const Token> prompt) const;
  absl::Status Start(std::span<const Token> prompt, Pipeline& pipeline) const;

  Config config_;
  EngineOptions options_;
  std::vector<Stage> stages_;
};

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_ENGINE_H_
