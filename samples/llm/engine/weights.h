// The weights of some of a model's layers, as the constants of a memory plan.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_WEIGHTS_H_
#define HALYARD_SAMPLES_LLM_ENGINE_WEIGHTS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/memory_plan.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/config.h"

namespace halyard::llm {

// Consecutive layers. The embedding goes with the model's first, and the output with its last.
struct LayerRange {
  uint32_t begin = 0;
  uint32_t end = 0;
};

// Matrices are 16-bit, and gains are float.
struct LayerWeights {
  PlanValue attention_gain;
  PlanValue query_key_value;  // The rows of all three.
  PlanValue attention_output;
  PlanValue mlp_gain;
  PlanValue gate_up;  // The rows of both.
  PlanValue down;
};

// A tensor that has yet to be loaded into its value.
struct WeightSource {
  Tensor tensor;
  PlanValue value;
  ElementType type;  // In the value.
};

struct Weights {
  ElementType matrix_type = ElementType::kBfloat16;
  PlanValue embedding;
  std::vector<LayerWeights> layers;
  PlanValue output_gain;
  PlanValue output;
  std::vector<WeightSource> sources;
};

// Checks each tensor's shape. Matrices stay bfloat16 if all are, and are float16 otherwise.
absl::StatusOr<Weights> PlanWeights(MemoryPlanner& planner, const Config& config,
                                    const Checkpoint& checkpoint, LayerRange range);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_WEIGHTS_H_
