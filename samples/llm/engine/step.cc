#include "samples/llm/engine/step.h"

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "samples/llm/engine/rope.h"
#include "samples/llm/kernels/interface.h"

namespace halyard::llm {
namespace {

uint32_t DivideRoundingUp(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

Shape ShapeOf(const Config& config, const Weights& weights, uint32_t capacity) {
  return {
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
}

// Like a `Recorder`, it keeps the first error for the end.
class StepBuilder {
 public:
  StepBuilder(const Device& device, const Executable& kernels, const Shape& shape)
      : device_(device), kernels_(kernels), shape_(shape) {}

  const absl::Status& status() const { return status_; }

  Buffer Floats(uint64_t count) {
    absl::StatusOr<Buffer> buffer = AllocateForKernels(device_, count * sizeof(float));
    status_.Update(buffer.status());
    return buffer.value_or(Buffer());
  }

  // Records one dispatch in each recorder. Every kernel takes the shape first.
  template <typename... Rest>
  void Dispatch(absl::Span<Recorder* const> recorders, std::string_view name,
                const Workgroups& workgroups, const Rest&... rest) {
    const absl::StatusOr<Kernel> kernel = kernels_.FindKernel(name);
    status_.Update(kernel.status());
    if (!status_.ok()) return;
    const Launch launch = {.workgroups = workgroups,
                           .workgroup_size = {name == "advance" ? kAdvanceLanes : kLanes}};
    for (Recorder* recorder : recorders) {
      recorder->Dispatch(*kernel, launch, {Bytes(shape_), rest...});
    }
  }

 private:
  const Device& device_;
  const Executable& kernels_;
  Shape shape_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Step> RecordStep(const Device& device, const Queue& queue, const Executable& kernels,
                                const Config& config, const Weights& weights, uint32_t capacity) {
  const Shape shape = ShapeOf(config, weights, capacity);
  const uint32_t query_size = shape.heads * shape.head_size;
  const uint32_t key_size = shape.kv_heads * shape.head_size;
  const uint32_t tiles = DivideRoundingUp(capacity, kTile);
  const uint32_t logit_workgroups = DivideRoundingUp(shape.vocabulary_size, kRows);

  HALYARD_ASSIGN_OR_RETURN(const Buffer position, device.Allocate(sizeof(uint32_t)));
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

  Recorder read = device.Record();
  Recorder predict = device.Record();
  const std::array both = {&read, &predict};
  step.Dispatch(both, "embed", {1}, position, tokens, weights.embedding, residual);
  for (const LayerWeights& layer : weights.layers) {
    const Buffer keys = step.Floats(uint64_t{capacity} * key_size);
    const Buffer values = step.Floats(uint64_t{capacity} * key_size);
    step.Dispatch(both, "project_qkv", {(query_size + 2 * key_size) / kRows}, position,
                  layer.query_key_value, layer.attention_gain, rotations, residual, queries, keys,
                  values);
    step.Dispatch(both, "attend", {tiles, shape.heads}, position, queries, keys, values, softmaxes,
                  tile_outputs);
    step.Dispatch(both, "merge_tiles", {shape.heads}, position, softmaxes, tile_outputs, attention);
    step.Dispatch(both, "project_add", {shape.hidden_size / kRows}, layer.attention_output,
                  query_size, attention, residual);
    step.Dispatch(both, "project_gated", {shape.intermediate_size / kRowPairs}, layer.gate_up,
                  layer.mlp_gain, residual, hidden);
    step.Dispatch(both, "project_add", {shape.hidden_size / kRows}, layer.down,
                  shape.intermediate_size, hidden, residual);
  }
  step.Dispatch({&read}, "advance", {1}, position, nullptr, tokens);
  step.Dispatch({&predict}, "project_logits", {logit_workgroups}, weights.output,
                weights.output_gain, residual, logits);
  step.Dispatch({&predict}, "advance", {1}, position, logits, tokens);
  HALYARD_RETURN_IF_ERROR(step.status());

  const std::vector<float> table = RotationTable(config, capacity);
  HALYARD_RETURN_IF_ERROR(queue.Upload(rotations, std::as_bytes(std::span(table))));
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffer read_commands, read.Finish());
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffer predict_commands, predict.Finish());
  return Step{read_commands, predict_commands, position, tokens, logits};
}

}  // namespace halyard::llm
