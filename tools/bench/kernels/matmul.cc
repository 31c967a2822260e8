// The LLM sample's matrix product on bfloat16 weights, with and without the asynchronous copy.

#include "../../../samples/llm/kernels/portable/matmul.h"

#include <cstdint>

#include "halyard/kernel.h"

// Kernels are declared at global scope.
using namespace halyard::kernel;
using namespace halyard::llm;

// Without it the two kernels would be the same, and they are left empty.
HALYARD_GLOBAL uint32_t has_direct_copy = kHasDirectCopy;

HALYARD_FIXED_KERNEL(kWideLanes, multiply_async, Product product, uint32_t tokens,
                     const BFloat16* matrix, const float* input, float* output) {
  if constexpr (kHasDirectCopy) {
    MultiplyTile<CopyForm::kBest>(product, tokens, matrix, input, output);
  }
}

HALYARD_FIXED_KERNEL(kWideLanes, multiply_ordinary, Product product, uint32_t tokens,
                     const BFloat16* matrix, const float* input, float* output) {
  if constexpr (kHasDirectCopy) {
    MultiplyTile<CopyForm::kOrdinary>(product, tokens, matrix, input, output);
  }
}
