#include <initializer_list>
#include <string>
#include <utility>

#include "hal/plan/testing/graphs.h"

namespace halyard::graphs {
namespace {

using Inputs = std::initializer_list<uint32_t>;

class TransformerBuilder {
 public:
  explicit TransformerBuilder(const TransformerShape& shape)
      : shape_(shape), key_width_(shape.hidden / shape.heads * shape.kv_heads) {}

  Nodes Build() && {
    const uint32_t tokens = External("tokens", 4 * shape_.tokens);
    const uint32_t table = Weight("embedding", shape_.vocabulary * shape_.hidden);
    uint32_t x = Compute("x", Rows(shape_.hidden), {tokens, table});
    for (uint32_t layer = 0; layer < shape_.layers; ++layer) {
      prefix_ = std::to_string(layer) + ".";
      x = FeedForward(Attention(x));
    }
    prefix_.clear();
    const uint64_t rows = shape_.all_logits ? shape_.tokens : 1;
    const uint32_t normed = Compute("norm", 2 * rows * shape_.hidden, {x});
    const uint32_t logits = Compute("logits", 4 * rows * shape_.vocabulary, {normed, table});
    nodes_[logits].uses.push_back(kAfterLastStep);
    return std::move(nodes_);
  }

 private:
  struct Part {
    const char* name;
    uint64_t width;
  };

  uint32_t Attention(uint32_t x) {
    const uint32_t normed = Compute("norm1", Rows(shape_.hidden), {x});
    const std::vector<uint32_t> qkv =
        Project("qkv", normed, {{"q", shape_.hidden}, {"k", key_width_}, {"v", key_width_}});
    const uint32_t queries = Elementwise("rope_q", qkv[0]);
    const uint32_t keys = Elementwise("rope_k", qkv[1]);
    const uint32_t cache = External("cache", 4 * shape_.context * key_width_);
    Step({keys, qkv[2], cache});
    uint32_t weights = queries;
    if (shape_.scores) {
      const uint64_t score_bytes = 4 * shape_.heads * shape_.tokens * shape_.context;
      weights = Elementwise("softmax", Compute("scores", score_bytes, {queries, cache}));
    }
    const uint32_t mixed = Compute("attend", Rows(shape_.hidden), {weights, cache});
    return Elementwise("x1", x, {Multiply("out", mixed, shape_.hidden)});
  }

  uint32_t FeedForward(uint32_t x) {
    const uint32_t normed = Compute("norm2", Rows(shape_.hidden), {x});
    const std::vector<uint32_t> halves =
        Project("gate_up", normed, {{"gate", shape_.intermediate}, {"up", shape_.intermediate}});
    const uint32_t gated = Elementwise("mul", Elementwise("silu", halves[0]), {halves[1]});
    return Elementwise("x2", x, {Multiply("down", gated, shape_.hidden)});
  }

  std::vector<uint32_t> Project(const char* name, uint32_t input,
                                std::initializer_list<Part> parts) {
    std::vector<uint32_t> results;
    if (!shape_.fused) {
      for (const Part& part : parts) results.push_back(Multiply(part.name, input, part.width));
      return results;
    }
    uint64_t width = 0;
    for (const Part& part : parts) width += part.width;
    const uint32_t whole = Multiply(name, input, width);
    uint64_t offset_bytes = 0;
    for (const Part& part : parts) {
      results.push_back(Add({.name = part.name,
                             .role = Role::kView,
                             .size_bytes = Rows(part.width),
                             .source = whole,
                             .offset_bytes = offset_bytes}));
      offset_bytes += Rows(part.width);
    }
    return results;
  }

  uint32_t Multiply(const std::string& name, uint32_t input, uint64_t width) {
    const uint32_t weight = Weight(name + ".weight", nodes_[input].size_bytes / Rows(1) * width);
    return Compute(name, Rows(width), {input, weight});
  }

  uint32_t Elementwise(const char* name, uint32_t operand, Inputs others = {}) {
    nodes_[operand].uses.push_back(step_);
    return Add({.name = name,
                .role = shape_.in_place ? Role::kResult : Role::kTransient,
                .size_bytes = nodes_[operand].size_bytes,
                .step = Step(others),
                .source = operand});
  }

  uint32_t Compute(const std::string& name, uint64_t size_bytes, Inputs inputs) {
    return Add({.name = name, .size_bytes = size_bytes, .step = Step(inputs)});
  }

  uint32_t Weight(const std::string& name, uint64_t count) {
    return Add({.name = name, .role = Role::kConstant, .size_bytes = 2 * count});
  }

  uint32_t External(const char* name, uint64_t size_bytes) {
    return Add({.name = name, .role = Role::kExternal, .size_bytes = size_bytes});
  }

  uint32_t Step(Inputs inputs) {
    for (const uint32_t input : inputs) nodes_[input].uses.push_back(step_);
    return step_++;
  }

  uint32_t Add(Node node) {
    node.name.insert(0, prefix_);
    nodes_.push_back(std::move(node));
    return static_cast<uint32_t>(nodes_.size() - 1);
  }

  // The bytes of an activation that has this width for each token.
  uint64_t Rows(uint64_t width) const { return 2 * shape_.tokens * width; }

  TransformerShape shape_;
  uint64_t key_width_;
  Nodes nodes_;
  std::string prefix_;
  uint32_t step_ = 0;
};

}  // namespace

Nodes Transformer(const TransformerShape& shape) { return TransformerBuilder(shape).Build(); }

std::vector<TransformerShape> TransformerShapes() {
  // Layers, hidden, intermediate, heads, kv_heads, vocabulary.
  constexpr TransformerShape kModels[] = {
      {30, 576, 1536, 9, 3, 49152},      // SmolLM2 135M
      {24, 896, 4864, 14, 2, 151936},    // Qwen2 0.5B
      {32, 4096, 11008, 32, 32, 32000},  // Llama 2 7B
      {32, 4096, 14336, 32, 8, 128256},  // Llama 3 8B
      {80, 8192, 28672, 64, 8, 128256},  // Llama 3 70B
  };
  // Tokens and context.
  constexpr std::pair<uint64_t, uint64_t> kPasses[] = {
      {1, 4096},
      {37, 37},
      {128, 256},
      {2048, 2048},
  };
  std::vector<TransformerShape> shapes;
  for (TransformerShape shape : kModels) {
    for (const auto& [tokens, context] : kPasses) {
      shape.tokens = tokens;
      shape.context = context;
      for (unsigned options = 0; options < (tokens == 1 ? 8 : 16); ++options) {
        shape.scores = (options & 1) != 0;
        shape.fused = (options & 2) != 0;
        shape.in_place = (options & 4) != 0;
        shape.all_logits = (options & 8) != 0;
        shapes.push_back(shape);
      }
    }
  }
  return shapes;
}

}  // namespace halyard::graphs
