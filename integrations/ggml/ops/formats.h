// Which tensors have a type of one of the lists in kernels/formats.h.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_FORMATS_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_FORMATS_H_

#include <algorithm>
#include <cstdint>

#include "ggml.h"
#include "integrations/ggml/ops/tensors.h"

namespace halyard::ggml {

// HALYARD_GGML_FLOATS.
inline bool IsFloat(const Tensor& tensor) {
  return HasType(tensor, {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16});
}

// Whether each row is an array of blocks that are aligned as their struct is.
inline bool HasAlignedBlocks(const Tensor& tensor) {
  const uint64_t size = ggml_type_size(tensor.type);
  return HasDenseRows(tensor) && RowAlignment(tensor) >= std::min<uint64_t>(size & -size, 16);
}

// HALYARD_GGML_STORABLE_BLOCKS, in rows that the kernels can address.
inline bool HasStorableBlocks(const Tensor& tensor) {
  return HasType(tensor, {GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1,
                          GGML_TYPE_Q8_0, GGML_TYPE_IQ4_NL}) &&
         HasAlignedBlocks(tensor);
}

// HALYARD_GGML_BLOCKS, likewise.
inline bool HasBlocks(const Tensor& tensor) {
  return HasStorableBlocks(tensor) ||
         (HasType(tensor, {GGML_TYPE_MXFP4, GGML_TYPE_Q2_K, GGML_TYPE_Q3_K, GGML_TYPE_Q4_K,
                           GGML_TYPE_Q5_K, GGML_TYPE_Q6_K, GGML_TYPE_IQ4_XS}) &&
          HasAlignedBlocks(tensor));
}

// HALYARD_GGML_FORMATS. Floats may have any strides.
inline bool HasFormat(const Tensor& tensor) { return IsFloat(tensor) || HasBlocks(tensor); }

// The coarsest form that a product's input may be rounded to.
enum class InputPrecision { kFloats, kHalves, kBytes };

// From ggml 0.27, `ggml_prec_set_src` leaves a rank in a product's parameters. Lower is finer.
inline InputPrecision InputPrecisionOf(const Tensor& product) {
  constexpr int32_t kRankOfF16 = 20, kRankOfQ8 = 30;
  const auto rank = Parameter<int32_t>(product, 3);
  if (rank == 0 || rank >= kRankOfQ8) return InputPrecision::kBytes;
  return rank >= kRankOfF16 ? InputPrecision::kHalves : InputPrecision::kFloats;
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_FORMATS_H_
