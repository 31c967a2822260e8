#include "samples/llm/engine/step.h"

#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "llm_kernels.h"
#include "samples/llm/engine/rope.h"
#include "samples/llm/kernels/interface.h"

namespace halyard::llm {
namespace {

uint32_t DivideRoundingUp(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

// Like a `Recorder`, it keeps the first error for the end.
class StepBuilder {
 public:
  StepBuilder(const Device& device, const Executable& kernels, const Shape& shape)
      : device_(device), kernels_(kernels), shape_(shape), recorder_(device.Record()) {}

  Buffer Floats(uint64_t count) {
    absl::StatusOr<Buffer> buffer = AllocateForKernels(device_, count * sizeof(float));
    status_.Update(buffer.status());
    return buffer.value_or(Buffer());
  }

  // Every kernel takes the shape first.
  template <typename... Rest>
  void Dispatch(const char* name, const Workgroups& workgroups, const Rest&... rest) {
    const absl::StatusOr<Kernel> kernel = kernels_.FindKernel(name);
    status_.Update(kernel.status());
    if (!status_.ok()) return;
    recorder_.Dispatch(*kernel, {.workgroups = workgroups}, {Bytes(shape_), rest...});
  }

  absl::StatusOr<CommandBuffer> Finish() {
    HALYARD_RETURN_IF_ERROR(status_);
    return recorder_.Finish();
  }

 private:
  const Device& device_;
  const Executable& kernels_;
  Shape shape_;
  Recorder recorder_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Step> RecordStep(const Device& device, const Queue& queue, const Config& config,
                                const Weights& weights, uint32_t capacity) {
  const Shape shape = {
      .hidden_size = config.hidden_size,
      .intermediate_size = config.intermediate_size,
      .heads = config.heads,
      .kv_heads = config.kv_heads,
      .head_size = config.head_size,
      .vocabulary_size = config.vocabulary_size,
      .capacity = capacity,
      .format = weights.format,
      .norm_epsilon = static_cast<float>(config.norm_epsilon),
  };
  const uint32_t query_size = shape.heads * shape.head_size;
  const uint32_t key_size = shape.kv_heads * shape.head_size;
  const uint32_t tiles = DivideRoundingUp(capacity, kTile);
  const uint32_t logit_workgroups = DivideRoundingUp(shape.vocabulary_size, kRows);
  // Halyard checks every other grid, but cannot check an indirect one.
  if (const uint32_t limit = device.info().limits.max_workgroups[0]; logit_workgroups > limit) {
    return absl::OutOfRangeError(absl::StrCat("a vocabulary of ", shape.vocabulary_size,
                                              " is above this device's limit of ", limit * kRows));
  }

  HALYARD_ASSIGN_OR_RETURN(const Executable kernels, device.LoadExecutable(llm_kernels()));
  HALYARD_ASSIGN_OR_RETURN(const Buffer cursor, device.Allocate(sizeof(Cursor)));
  HALYARD_ASSIGN_OR_RETURN(const Buffer tokens,
                           device.Allocate(capacity * sizeof(Token), {.memory = Memory::kHost}));
  StepBuilder step(device, kernels, shape);
  const Buffer rotations = step.Floats(uint64_t{capacity} * shape.head_size);
  const Buffer residual = step.Floats(shape.hidden_size);
  const Buffer queries = step.Floats(query_size);
  const Buffer softmaxes = step.Floats(uint64_t{tiles} * shape.heads * 2);
  const Buffer tile_outputs = step.Floats(uint64_t{tiles} * query_size);
  const Buffer attention = step.Floats(query_size);
  const Buffer hidden = step.Floats(shape.intermediate_size);
  const Buffer logits = step.Floats(uint64_t{logit_workgroups} * kRows);

  step.Dispatch("embed", {1}, cursor, tokens, weights.embedding, residual);
  for (const LayerWeights& layer : weights.layers) {
    const Buffer keys = step.Floats(uint64_t{capacity} * key_size);
    const Buffer values = step.Floats(uint64_t{capacity} * key_size);
    step.Dispatch("project_qkv", {(query_size + 2 * key_size) / kRows}, cursor,
                  layer.query_key_value, layer.attention_gain, rotations, residual, queries, keys,
                  values);
    step.Dispatch("attend", {tiles, shape.heads}, cursor, queries, keys, values, softmaxes,
                  tile_outputs);
    step.Dispatch("merge_tiles", {shape.heads}, cursor, softmaxes, tile_outputs, attention);
    step.Dispatch("project_add", {shape.hidden_size / kRows}, layer.attention_output, query_size,
                  attention, residual);
    step.Dispatch("project_gated", {shape.intermediate_size / kRowPairs}, layer.gate_up,
                  layer.mlp_gain, residual, hidden);
    step.Dispatch("project_add", {shape.hidden_size / kRows}, layer.down, shape.intermediate_size,
                  hidden, residual);
  }
  step.Dispatch("project_logits", Indirect(cursor), weights.output, weights.output_gain, residual,
                logits);
  step.Dispatch("advance", {1}, cursor, logits, tokens);
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, step.Finish());

  const std::vector<float> table = RotationTable(config, capacity);
  HALYARD_RETURN_IF_ERROR(queue.Upload(rotations, std::as_bytes(std::span(table))));
  return Step{.commands = commands, .cursor = cursor, .tokens = tokens, .logits = logits};
}

}  // namespace halyard::llm
