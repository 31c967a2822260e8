#include "samples/llm/engine/weights.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"

namespace halyard::llm {
namespace {

struct MatrixPart {
  std::string name;
  uint64_t rows;
};

struct WeightPlanner {
  absl::StatusOr<PlanValue> Gain(const std::string& name) const {
    HALYARD_ASSIGN_OR_RETURN(const Tensor tensor, checkpoint.Find(name, {config.hidden_size}));
    const PlanValue gain = planner.Constant(name, config.hidden_size * sizeof(float));
    sources.push_back({tensor, gain, ElementType::kFloat32});
    return gain;
  }

  // One matrix with the rows of all the parts, so that one dispatch multiplies them all. Each part
  // is loaded into a view of it.
  absl::StatusOr<PlanValue> Matrix(const std::string& name, const std::vector<MatrixPart>& parts,
                                   uint64_t columns) const {
    const PlanValue matrix = planner.Named(name);
    uint64_t size_bytes = 0;
    for (const MatrixPart& part : parts) {
      HALYARD_ASSIGN_OR_RETURN(const Tensor tensor,
                               checkpoint.Find(part.name, {part.rows, columns}));
      const ViewOptions rows = {.offset_bytes = size_bytes,
                                .size_bytes = part.rows * columns * SizeOf(matrix_type)};
      sources.push_back({tensor, planner.View(part.name, matrix, rows), matrix_type});
      size_bytes += rows.size_bytes;
    }
    return planner.Constant(name, size_bytes);
  }

  // A matrix with a row for each token.
  absl::StatusOr<PlanValue> Table(const std::string& name) const {
    return Matrix(name, {{name + ".weight", config.vocabulary_size}}, config.hidden_size);
  }

  absl::StatusOr<LayerWeights> Layer(uint32_t index) const {
    const std::string prefix = absl::StrCat("model.layers.", index, ".");
    const auto name = [&prefix](const char* part) { return prefix + part + ".weight"; };
    const uint64_t hidden = config.hidden_size;
    const uint64_t intermediate = config.intermediate_size;
    const uint64_t queries = uint64_t{config.heads} * config.head_size;
    const uint64_t keys = uint64_t{config.kv_heads} * config.head_size;
    const std::vector<MatrixPart> qkv = {{name("self_attn.q_proj"), queries},
                                         {name("self_attn.k_proj"), keys},
                                         {name("self_attn.v_proj"), keys}};
    const std::vector<MatrixPart> output = {{name("self_attn.o_proj"), hidden}};
    const std::vector<MatrixPart> gate_up = {{name("mlp.gate_proj"), intermediate},
                                             {name("mlp.up_proj"), intermediate}};
    const std::vector<MatrixPart> down = {{name("mlp.down_proj"), hidden}};
    LayerWeights layer;
    HALYARD_ASSIGN_OR_RETURN(layer.attention_gain, Gain(name("input_layernorm")));
    HALYARD_ASSIGN_OR_RETURN(layer.query_key_value, Matrix(prefix + "qkv", qkv, hidden));
    HALYARD_ASSIGN_OR_RETURN(layer.attention_output, Matrix(prefix + "output", output, queries));
    HALYARD_ASSIGN_OR_RETURN(layer.mlp_gain, Gain(name("post_attention_layernorm")));
    HALYARD_ASSIGN_OR_RETURN(layer.gate_up, Matrix(prefix + "gate_up", gate_up, hidden));
    HALYARD_ASSIGN_OR_RETURN(layer.down, Matrix(prefix + "down", down, intermediate));
    return layer;
  }

  MemoryPlanner& planner;
  const Config& config;
  const Checkpoint& checkpoint;
  ElementType matrix_type;
  std::vector<WeightSource>& sources;
};

}  // namespace

absl::StatusOr<Weights> PlanWeights(MemoryPlanner& planner, const Config& config,
                                    const Checkpoint& checkpoint, LayerRange range) {
  Weights weights;
  if (!checkpoint.AllMatricesAre(ElementType::kBfloat16))
    weights.matrix_type = ElementType::kFloat16;
  const WeightPlanner plan = {planner, config, checkpoint, weights.matrix_type, weights.sources};
  const bool has_output = range.end == config.layers;

  if (range.begin == 0 || (has_output && config.tied_embedding)) {
    HALYARD_ASSIGN_OR_RETURN(weights.embedding, plan.Table("model.embed_tokens"));
  }
  for (uint32_t i = range.begin; i < range.end; ++i) {
    HALYARD_ASSIGN_OR_RETURN(weights.layers.emplace_back(), plan.Layer(i));
  }
  if (!has_output) return weights;
  HALYARD_ASSIGN_OR_RETURN(weights.output_gain, plan.Gain("model.norm.weight"));
  weights.output = weights.embedding;
  if (!config.tied_embedding) {
    HALYARD_ASSIGN_OR_RETURN(weights.output, plan.Table("lm_head"));
  }
  return weights;
}

}  // namespace halyard::llm
