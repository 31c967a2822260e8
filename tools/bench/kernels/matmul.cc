// The LLM sample's matrix product on bfloat16 weights, with and without the asynchronous copy.

#include "../../../samples/llm/kernels/portable/matmul.h"

#include <cstdint>

#include "halyard/kernel.h"

// Kernels are declared at global scope.
using namespace halyard::kernel;
using namespace halyard::llm;

// Without it the two kernels would be the same, and they are left empty.
HALYARD_GLOBAL uint32_t has_direct_copy = kHasDirectCopy;

HALYARD_BOUNDED_KERNEL(kWideLanes, multiply_async, Product product, uint32_t tokens,
                       const uint16_t* matrix, const float* input, Floats* output) {
  if constexpr (kHasDirectCopy) {
    MultiplyTile<CopyForm::kBest>(product, kBfloat16, tokens, matrix, input, output);
  }
}

HALYARD_BOUNDED_KERNEL(kWideLanes, multiply_ordinary, Product product, uint32_t tokens,
                       const uint16_t* matrix, const float* input, Floats* output) {
  if constexpr (kHasDirectCopy) {
    MultiplyTile<CopyForm::kOrdinary>(product, kBfloat16, tokens, matrix, input, output);
  }
}
