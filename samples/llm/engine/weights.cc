#include "samples/llm/engine/weights.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "samples/llm/kernels/interface.h"
#include "samples/llm/model/float16.h"

namespace halyard::llm {
namespace {

struct MatrixPart {
  std::string name;
  uint64_t rows;
};

struct Uploader {
  absl::StatusOr<Buffer> Gain(const std::string& name) const {
    HALYARD_ASSIGN_OR_RETURN(const Tensor tensor, checkpoint.Find(name, {config.hidden_size}));
    const std::vector<float> gain = tensor.ToFloats();
    HALYARD_ASSIGN_OR_RETURN(Buffer buffer, device.Allocate(gain.size() * sizeof(float)));
    HALYARD_RETURN_IF_ERROR(queue.Upload(buffer, std::as_bytes(std::span(gain))));
    return buffer;
  }

  // One matrix with the rows of all the parts, so that one dispatch multiplies them all.
  absl::StatusOr<Buffer> Matrix(const std::vector<MatrixPart>& parts, uint64_t columns) const {
    const uint64_t row_bytes = columns * sizeof(uint16_t);
    std::vector<Tensor> tensors;
    uint64_t rows = 0;
    for (const MatrixPart& part : parts) {
      HALYARD_ASSIGN_OR_RETURN(tensors.emplace_back(),
                               checkpoint.Find(part.name, {part.rows, columns}));
      rows += part.rows;
    }
    HALYARD_ASSIGN_OR_RETURN(Buffer buffer, AllocateForKernels(device, rows * row_bytes));
    uint64_t offset_bytes = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      HALYARD_RETURN_IF_ERROR(Upload(buffer.Slice(offset_bytes), parts[i].name, tensors[i]));
      offset_bytes += parts[i].rows * row_bytes;
    }
    return buffer;
  }

  absl::Status Upload(const Ref& to, const std::string& name, const Tensor& tensor) const {
    if (tensor.type == type) return queue.Upload(to, tensor.bytes);
    const std::vector<float> floats = tensor.ToFloats();
    if (const auto misfit = std::ranges::find_if_not(floats, FitsFloat16); misfit != floats.end()) {
      return absl::OutOfRangeError(absl::StrCat("the tensor ", name, " holds ", *misfit,
                                                ", which float16 cannot; save it as bfloat16"));
    }
    std::vector<uint16_t> halves(floats.size());
    std::ranges::transform(floats, halves.begin(), ToFloat16);
    return queue.Upload(to, std::as_bytes(std::span(halves)));
  }

  absl::StatusOr<LayerWeights> Layer(uint32_t index) const {
    const auto name = [index](const char* part) {
      return absl::StrCat("model.layers.", index, ".", part, ".weight");
    };
    const uint64_t hidden = config.hidden_size;
    const uint64_t intermediate = config.intermediate_size;
    const uint64_t queries = uint64_t{config.heads} * config.head_size;
    const uint64_t keys = uint64_t{config.kv_heads} * config.head_size;
    const std::vector<MatrixPart> query_key_value = {{name("self_attn.q_proj"), queries},
                                                     {name("self_attn.k_proj"), keys},
                                                     {name("self_attn.v_proj"), keys}};
    const std::vector<MatrixPart> gate_up = {{name("mlp.gate_proj"), intermediate},
                                             {name("mlp.up_proj"), intermediate}};
    LayerWeights layer;
    HALYARD_ASSIGN_OR_RETURN(layer.attention_gain, Gain(name("input_layernorm")));
    HALYARD_ASSIGN_OR_RETURN(layer.query_key_value, Matrix(query_key_value, hidden));
    HALYARD_ASSIGN_OR_RETURN(layer.attention_output,
                             Matrix({{name("self_attn.o_proj"), hidden}}, queries));
    HALYARD_ASSIGN_OR_RETURN(layer.mlp_gain, Gain(name("post_attention_layernorm")));
    HALYARD_ASSIGN_OR_RETURN(layer.gate_up, Matrix(gate_up, hidden));
    HALYARD_ASSIGN_OR_RETURN(layer.down, Matrix({{name("mlp.down_proj"), hidden}}, intermediate));
    return layer;
  }

  const Device& device;
  const Queue& queue;
  const Config& config;
  const Checkpoint& checkpoint;
  ElementType type;
};

}  // namespace

absl::StatusOr<Weights> UploadWeights(const Device& device, const Queue& queue,
                                      const Config& config, const Checkpoint& checkpoint) {
  const bool bfloat16 = checkpoint.AllMatricesAre(ElementType::kBfloat16);
  const Uploader upload = {device, queue, config, checkpoint,
                           bfloat16 ? ElementType::kBfloat16 : ElementType::kFloat16};
  const auto upload_table = [&](const char* name) {
    return upload.Matrix({{name, config.vocabulary_size}}, config.hidden_size);
  };

  Weights weights;
  weights.format = bfloat16 ? kBfloat16 : kFloat16;
  HALYARD_ASSIGN_OR_RETURN(weights.embedding, upload_table("model.embed_tokens.weight"));
  for (uint32_t i = 0; i < config.layers; ++i) {
    HALYARD_ASSIGN_OR_RETURN(weights.layers.emplace_back(), upload.Layer(i));
  }
  HALYARD_ASSIGN_OR_RETURN(weights.output_gain, upload.Gain("model.norm.weight"));
  weights.output = weights.embedding;
  if (!config.tied_embedding) {
    HALYARD_ASSIGN_OR_RETURN(weights.output, upload_table("lm_head.weight"));
  }
  return weights;
}

absl::StatusOr<Buffer> AllocateForKernels(const Device& device, uint64_t size_bytes) {
  if (size_bytes > uint64_t{1} << 32) {
    return absl::OutOfRangeError(
        absl::StrCat("one tensor needs ", size_bytes, " bytes, but the kernels reach only 4 GiB"));
  }
  return device.Allocate(size_bytes);
}

}  // namespace halyard::llm
