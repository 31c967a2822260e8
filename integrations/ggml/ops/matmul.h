// Matrix products, for the ops that are built on them.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_MATMUL_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_MATMUL_H_

#include <cstdint>
#include <map>
#include <utility>

#include "halyard/halyard.h"
#include "integrations/ggml/kernels/matmul.h"
#include "integrations/ggml/ops/encoder.h"

namespace halyard::ggml {

// The longest rows that can be multiplied. Longer ones would pass lavapipe's limit on loops.
inline constexpr int64_t kMostDepth = 1 << 24;

// Multiplies one input by one matrix after another, and prepares the input only once for those that
// take it in the same form. It lasts no longer than the encoding of a node.
class Multiplier {
 public:
  struct Job {
    Ref weights;
    Ref output;
    Ref addend = {};
    // The caller sets the weights, the columns and their batches, and where the output and the
    // addend have their rows.
    Product product = {};
    bool forbids_bytes = false;  // The input must keep more than eight bits.
    bool needs_floats = false;   // It must keep them all.
    bool needs_range = false;    // Weights of bfloat16 may be outside the range of halves.
  };

  // With `ids`, the input has the layout of MUL_MAT_ID's, and each matrix is that of an expert.
  Multiplier(Encoder& encoder, Ref input, const Factor& factor, const Tensor* ids = nullptr)
      : encoder_(encoder), input_(std::move(input)), factor_(factor), ids_(ids) {}

  void Multiply(Job job);

 private:
  struct Sorted {
    Buffer tiles;
    Buffer columns;
  };

  InputForm ChooseForm(const Job& job);
  uint32_t StrideBytes(InputForm form) const;
  const Buffer& Prepare(InputForm form);
  const Sorted& SortByExpert(const Product& product);

  Encoder& encoder_;
  Ref input_;
  Factor factor_;
  const Tensor* ids_;
  std::map<InputForm, Buffer> prepared_;
  std::map<std::pair<uint32_t, uint32_t>, Sorted> sorted_;  // By experts and a tile's columns.
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_MATMUL_H_
