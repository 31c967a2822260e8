// Matrix products, for the ops that are built on them.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_MATMUL_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_MATMUL_H_

#include <cstdint>
#include <map>
#include <utility>

#include "halyard/halyard.h"
#include "integrations/ggml/kernels/matmul.h"
#include "integrations/ggml/ops/encoder.h"
#include "integrations/ggml/ops/formats.h"

namespace halyard::ggml {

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
    uint64_t concurrent_rows = 0;  // Of all the products that may run together with this one.
    InputPrecision precision = InputPrecision::kBytes;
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
  const Buffer& Prepare(InputForm form, uint32_t stride_bytes);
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
