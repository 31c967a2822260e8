#include "samples/llm/testing/plain_llama.h"

#include <cmath>
#include <complex>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <string>

namespace halyard::llm {
namespace {

using Vector = std::vector<double>;

Vector Multiply(const RandomTensor& matrix, const Vector& x) {
  Vector y(matrix.shape[0]);
  for (size_t row = 0; row < y.size(); ++row) {
    y[row] = std::inner_product(x.begin(), x.end(), &matrix.values[row * x.size()], 0.0);
  }
  return y;
}

void Add(const Vector& addend, Vector& x) {
  for (size_t i = 0; i < x.size(); ++i) x[i] += addend[i];
}

Vector Normalize(const Config& config, const RandomTensor& gain, Vector x) {
  const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  const double rms = std::sqrt(squares / config.hidden_size + config.norm_epsilon);
  for (size_t i = 0; i < x.size(); ++i) x[i] *= gain.values[i] / rms;
  return x;
}

double Scale(const RopeScaling& scaling, double frequency) {
  const double wavelength = 2 * std::numbers::pi / frequency;
  const double context = scaling.original_context_length;
  if (wavelength < context / scaling.high_frequency_factor) return frequency;
  if (wavelength > context / scaling.low_frequency_factor) return frequency / scaling.factor;
  const double smooth = (context / wavelength - scaling.low_frequency_factor) /
                        (scaling.high_frequency_factor - scaling.low_frequency_factor);
  return (1 - smooth) * frequency / scaling.factor + smooth * frequency;
}

Vector Rotate(const Config& config, size_t position, Vector x) {
  const uint32_t half = config.head_size / 2;
  for (size_t head = 0; head < x.size(); head += config.head_size) {
    for (uint32_t i = 0; i < half; ++i) {
      double frequency = 1 / std::pow(config.rope_theta, static_cast<double>(i) / half);
      if (config.rope_scaling) frequency = Scale(*config.rope_scaling, frequency);
      const auto turned = std::complex(x[head + i], x[head + i + half]) *
                          std::polar(1.0, static_cast<double>(position) * frequency);
      x[head + i] = turned.real();
      x[head + i + half] = turned.imag();
    }
  }
  return x;
}

Vector Attend(const Config& config, const Vector& queries, const std::vector<Vector>& keys,
              const std::vector<Vector>& values) {
  const size_t size = config.head_size;
  Vector result(queries.size());
  for (size_t head = 0; head < config.heads; ++head) {
    const double* query = &queries[head * size];
    const size_t shared = head * config.kv_heads / config.heads * size;
    Vector weights;
    for (const Vector& key : keys) {
      const double score = std::inner_product(query, query + size, &key[shared], 0.0);
      weights.push_back(std::exp(score / std::sqrt(size)));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (size_t t = 0; t < values.size(); ++t) {
      for (size_t i = 0; i < size; ++i) {
        result[head * size + i] += weights[t] / total * values[t][shared + i];
      }
    }
  }
  return result;
}

void RunLayer(const RandomModel& model, uint32_t layer, std::vector<Vector>& sequence) {
  const Config& config = model.config;
  const auto tensor = [&](const char* name) -> const RandomTensor& {
    return model.tensors.at("model.layers." + std::to_string(layer) + "." + name + ".weight");
  };
  std::vector<Vector> keys;
  std::vector<Vector> values;
  for (Vector& x : sequence) {
    const size_t position = keys.size();
    Vector normal = Normalize(config, tensor("input_layernorm"), x);
    const Vector queries = Rotate(config, position, Multiply(tensor("self_attn.q_proj"), normal));
    keys.push_back(Rotate(config, position, Multiply(tensor("self_attn.k_proj"), normal)));
    values.push_back(Multiply(tensor("self_attn.v_proj"), normal));
    Add(Multiply(tensor("self_attn.o_proj"), Attend(config, queries, keys, values)), x);

    normal = Normalize(config, tensor("post_attention_layernorm"), x);
    const Vector gate = Multiply(tensor("mlp.gate_proj"), normal);
    Vector hidden = Multiply(tensor("mlp.up_proj"), normal);
    for (size_t i = 0; i < hidden.size(); ++i) hidden[i] *= gate[i] / (1 + std::exp(-gate[i]));
    Add(Multiply(tensor("mlp.down_proj"), hidden), x);
  }
}

}  // namespace

std::vector<Vector> PlainLogits(const RandomModel& model, const std::vector<Token>& tokens) {
  const Config& config = model.config;
  const RandomTensor& embedding = model.tensors.at("model.embed_tokens.weight");
  std::vector<Vector> sequence;
  for (const size_t token : tokens) {
    const float* row = &embedding.values[token * config.hidden_size];
    sequence.emplace_back(row, row + config.hidden_size);
  }
  for (uint32_t layer = 0; layer < config.layers; ++layer) RunLayer(model, layer, sequence);

  const RandomTensor& head = config.tied_embedding ? embedding : model.tensors.at("lm_head.weight");
  for (Vector& x : sequence) {
    x = Multiply(head, Normalize(config, model.tensors.at("model.norm.weight"), x));
  }
  return sequence;
}

}  // namespace halyard::llm
