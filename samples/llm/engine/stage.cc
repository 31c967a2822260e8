#include "samples/llm/engine/stage.h"

#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "samples/llm/engine/loader.h"
#include "samples/llm/engine/rope.h"

namespace halyard::llm {
namespace {

// The kernels' 32-bit offsets reach this far into a value. None is larger than its allocation.
constexpr uint64_t kMaxValueBytes = uint64_t{1} << 32;

Shape ShapeOf(const Config& config, ElementType matrix_type, uint32_t max_length) {
  return {
      .hidden_size = config.hidden_size,
      .intermediate_size = config.intermediate_size,
      .heads = config.heads,
      .kv_heads = config.kv_heads,
      .head_size = config.head_size,
      .vocabulary_size = config.vocabulary_size,
      .capacity = DivideRoundingUp(max_length, kWidthMultiple) * kWidthMultiple,
      .format = FormatOf(matrix_type),
      .norm_epsilon = static_cast<float>(config.norm_epsilon),
  };
}

}  // namespace

absl::StatusOr<Stage> Stage::Create(const Device& device, const Executable& kernels,
                                    const Config& config, const Checkpoint& checkpoint,
                                    const StageOptions& options) {
  Stage stage;
  stage.device_ = device;
  stage.kernels_ = kernels;
  // Errors and traces name the queue by it.
  const std::string label =
      absl::StrCat("layers ", options.layers.begin, "-", options.layers.end - 1);
  HALYARD_ASSIGN_OR_RETURN(stage.queue_,
                           device.CreateQueue({.affinity = options.card, .label = label}));

  // Plan: name every value and the steps that use it.
  MemoryPlanner planner;
  HALYARD_ASSIGN_OR_RETURN(const Weights weights,
                           PlanWeights(planner, config, checkpoint, options.layers));
  stage.shape_ = ShapeOf(config, weights.matrix_type, options.max_length);
  const PassOptions pass_options = {.shape = stage.shape_,
                                    .chunk_tokens = options.chunk_tokens,
                                    .first = options.layers.begin == 0,
                                    .last = options.layers.end == config.layers};
  stage.passes_ = PlanPasses(planner, weights, pass_options);
  HALYARD_ASSIGN_OR_RETURN(const MemoryPlan plan,
                           planner.Plan({.max_allocation_bytes = kMaxValueBytes}));

  // Bind: allocate on the card.
  BindOptions bind = {.allocate = {.affinity = options.card}};
  if (pass_options.last) {
    HALYARD_ASSIGN_OR_RETURN(stage.tokens_,
                             device.Allocate(stage.shape_.capacity * sizeof(Token),
                                             {.memory = Memory::kHost, .affinity = options.card}));
    bind.buffers.push_back({stage.passes_.tokens, stage.tokens_});
  }
  HALYARD_ASSIGN_OR_RETURN(stage.memory_, plan.Bind(device, bind));

  // Load: fill the constants.
  const std::vector<float> rotations = RotationTable(config, stage.shape_.capacity);
  HALYARD_RETURN_IF_ERROR(stage.queue_.Upload(stage.memory_.buffer(stage.passes_.rotations),
                                              std::as_bytes(std::span(rotations))));
  for (const WeightSource& source : weights.sources) {
    HALYARD_ASSIGN_OR_RETURN(const Buffer to, stage.memory_.buffer(source.value));
    HALYARD_RETURN_IF_ERROR(LoadTensor(stage.queue_, kernels, source.tensor, source.type, to));
  }

  HALYARD_ASSIGN_OR_RETURN(
      stage.decode_,
      stage.passes_.decode.Record(device.Record({.affinity = options.card, .label = "decode"}),
                                  kernels, stage.memory_, stage.shape_));
  return stage;
}

absl::StatusOr<CommandBuffer> Stage::RecordPrefill(Chunk chunk) const {
  return passes_.prefill.Record(
      device_.Record({.one_shot = true, .affinity = queue_.affinity(), .label = "prefill"}),
      kernels_, memory_, shape_, chunk);
}

}  // namespace halyard::llm
