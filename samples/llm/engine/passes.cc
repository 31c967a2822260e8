#include "samples/llm/engine/passes.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace halyard::llm {
namespace {

struct Layer {
  std::string name;
  LayerWeights weights;
  PlanValue keys;
  PlanValue values;
};

class PassPlanner {
 public:
  PassPlanner(MemoryPlanner& planner, const Weights& weights, const PassOptions& options)
      : planner_(planner),
        weights_(weights),
        options_(options),
        shape_(options.shape),
        query_size_(shape_.heads * shape_.head_size),
        chunk_lanes_(uint64_t{DivideRoundingUp(options.chunk_tokens, kPanel)} * kPanel),
        builder_(planner) {}

  Passes Plan() && {
    const uint64_t head_bytes = uint64_t{shape_.capacity} * shape_.head_size * sizeof(float);
    passes_.rotations = planner_.Constant("rotations", head_bytes);
    for (const LayerWeights& weights : weights_.layers) {
      const std::string name = absl::StrCat("layer", layers_.size(), ".");
      layers_.push_back({.name = name,
                         .weights = weights,
                         .keys = builder_.State(name + "keys", shape_.kv_heads * head_bytes),
                         .values = builder_.State(name + "values", shape_.kv_heads * head_bytes)});
    }
    passes_.prefill = Prefill();
    passes_.decode = Decode();
    return std::move(passes_);
  }

 private:
  // The name of a kernel that reads a matrix.
  std::string ForFormat(const char* kernel) const {
    return absl::StrCat(kernel, shape_.format == kBfloat16 ? "_bf16" : "_f16");
  }

  Program Prefill() {
    const PlanValue residual =
        builder_.State("prefill.residual", chunk_lanes_ * shape_.hidden_size * sizeof(float));
    passes_.prefill_carry = residual;
    if (options_.first) {
      passes_.prompt = builder_.State("prompt", shape_.capacity * sizeof(Token));
      builder_.Add({ForFormat("embed_chunk"), {1}, {passes_.prompt, weights_.embedding, residual}});
    }
    for (const Layer& layer : layers_) PrefillLayer(layer, residual);
    return builder_.Finish();
  }

  void PrefillLayer(const Layer& layer, PlanValue residual) {
    const std::string name = "prefill." + layer.name;
    const LayerWeights& weights = layer.weights;
    const uint32_t hidden_size = shape_.hidden_size;
    const uint32_t inner_size = shape_.intermediate_size;

    const PlanValue projected =
        ProjectNorm(name + "projected", weights.query_key_value, ProjectedWidth(shape_),
                    weights.attention_gain, residual);
    const PlanValue rotated = builder_.InPlace(name + "rotated", projected);
    builder_.Add({"rotate_chunk",
                  {shape_.heads + 2 * shape_.kv_heads},
                  {passes_.rotations, rotated, layer.keys, layer.values}});
    // The prompt's logits are not wanted, so its keys and values are all that the last layer owes.
    if (options_.last && &layer == &layers_.back()) return;

    const PlanValue attention = builder_.Temporary(name + "attention", chunk_lanes_ * query_size_);
    builder_.Add(
        {"attend_chunk", {shape_.heads * kSlices}, {rotated, layer.keys, layer.values, attention}});
    Multiply({.rows = hidden_size, .columns = query_size_, .accumulate = 1},
             weights.attention_output, attention, residual);

    const PlanValue gate_up =
        ProjectNorm(name + "gate_up", weights.gate_up, 2 * inner_size, weights.mlp_gain, residual);
    const PlanValue hidden = builder_.Temporary(name + "hidden", chunk_lanes_ * inner_size);
    builder_.Add({"gate_chunk", {inner_size / kWidthMultiple}, {gate_up, hidden}});
    Multiply({.rows = hidden_size, .columns = inner_size, .accumulate = 1}, weights.down, hidden,
             residual);
  }

  // Gives the product of `matrix` with the chunk's RMS norm under `gain`.
  PlanValue ProjectNorm(const std::string& name, PlanValue matrix, uint32_t rows, PlanValue gain,
                        PlanValue residual) {
    const PlanValue normal = builder_.Temporary(name + ".input", chunk_lanes_ * shape_.hidden_size);
    builder_.Add({"normalize_chunk", {1}, {gain, residual, normal}});
    const PlanValue product = builder_.Temporary(name, chunk_lanes_ * rows);
    Multiply({.rows = rows, .columns = shape_.hidden_size, .accumulate = 0}, matrix, normal,
             product);
    return product;
  }

  void Multiply(const Product& product, PlanValue matrix, PlanValue input, PlanValue output) {
    builder_.Add({ForFormat("multiply_chunk"),
                  {DivideRoundingUp(product.rows, kTileRows)},
                  {Bytes(product), matrix, input, output}});
  }

  Program Decode() {
    // Two views of one value, so that a single copy hands both to the next card.
    const uint64_t residual_bytes = shape_.hidden_size * sizeof(float);
    const PlanValue carry = builder_.State("decode.carry", residual_bytes + sizeof(Cursor));
    const PlanValue residual =
        planner_.View("decode.residual", carry, {.size_bytes = residual_bytes});
    passes_.cursor = planner_.View("decode.cursor", carry, {.offset_bytes = residual_bytes});
    passes_.decode_carry = carry;

    if (options_.first) {
      builder_.Add({ForFormat("embed"), {1}, {passes_.cursor, weights_.embedding, residual}});
    }
    for (const Layer& layer : layers_) DecodeLayer(layer, residual);
    if (options_.last) PickToken(residual);
    return builder_.Finish();
  }

  void DecodeLayer(const Layer& layer, PlanValue residual) {
    const std::string name = "decode." + layer.name;
    const LayerWeights& weights = layer.weights;
    const PlanValue cursor = passes_.cursor;
    const uint64_t tiles = DivideRoundingUp(shape_.capacity, kTile);

    const PlanValue queries = builder_.Temporary(name + "queries", query_size_);
    builder_.Add({ForFormat("project_qkv"),
                  {ProjectedWidth(shape_) / kRows},
                  {cursor, weights.query_key_value, weights.attention_gain, passes_.rotations,
                   residual, queries, layer.keys, layer.values}});
    const PlanValue softmaxes = builder_.Temporary(name + "softmaxes", tiles * shape_.heads * 2);
    const PlanValue tile_outputs = builder_.Temporary(name + "tile_outputs", tiles * query_size_);
    builder_.Add({"attend",
                  {tiles, shape_.heads},
                  {cursor, queries, layer.keys, layer.values, softmaxes, tile_outputs}});
    const PlanValue attention = builder_.Temporary(name + "attention", query_size_);
    builder_.Add({"merge_tiles", {shape_.heads}, {cursor, softmaxes, tile_outputs, attention}});
    builder_.Add({ForFormat("project_add"),
                  {shape_.hidden_size / kRows},
                  {weights.attention_output, query_size_, attention, residual}});

    const PlanValue hidden = builder_.Temporary(name + "hidden", shape_.intermediate_size);
    builder_.Add({ForFormat("project_gated"),
                  {shape_.intermediate_size / kRowPairs},
                  {weights.gate_up, weights.mlp_gain, residual, hidden}});
    builder_.Add({ForFormat("project_add"),
                  {shape_.hidden_size / kRows},
                  {weights.down, shape_.intermediate_size, hidden, residual}});
  }

  void PickToken(PlanValue residual) {
    const uint32_t workgroups = DivideRoundingUp(shape_.vocabulary_size, kRows);
    const PlanValue logits = builder_.Temporary("logits", uint64_t{workgroups} * kRows);
    planner_.Use(kAfterLastStep, {logits});
    passes_.logits = logits;
    passes_.tokens = planner_.External("tokens", shape_.capacity * sizeof(Token));
    builder_.Add({ForFormat("project_logits"),
                  {workgroups},
                  {weights_.output, weights_.output_gain, residual, logits}});
    builder_.Add({"advance", {1}, {passes_.cursor, logits, passes_.tokens}});
  }

  MemoryPlanner& planner_;
  const Weights& weights_;
  const PassOptions& options_;
  const Shape& shape_;
  const uint32_t query_size_;
  const uint64_t chunk_lanes_;  // A chunk's tokens, rounded up to whole panels.
  ProgramBuilder builder_;
  std::vector<Layer> layers_;
  Passes passes_;
};

}  // namespace

Passes PlanPasses(MemoryPlanner& planner, const Weights& weights, const PassOptions& options) {
  return PassPlanner(planner, weights, options).Plan();
}

}  // namespace halyard::llm
