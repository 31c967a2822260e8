// The short vectors of the portable kernels.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_VECTORS_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_VECTORS_H_

#include <cstdint>

#include "halyard/kernel.h"

namespace halyard::llm {

inline constexpr float kLowest = -3.402823466e38f;

// The floats that one invocation computes on at once. A GPU gets its width from its invocations.
#if defined(HALYARD_VULKAN) || defined(__NVPTX__) || defined(__AMDGCN__)
inline constexpr uint32_t kVector = 1;
#elif defined(__AVX512F__)
inline constexpr uint32_t kVector = 16;
#else
inline constexpr uint32_t kVector = 8;
#endif
inline constexpr bool kIsCpu = kVector > 1;

// The neighbours in a row that one invocation loads at once. Every width is a multiple of it.
inline constexpr uint32_t kRun = kIsCpu ? kVector : 8;

using Vector = kernel::Wide<float, kVector>;
using Run = kernel::Wide<float, kRun>;

// For the GPUs' products, which compute on four tokens or elements together.
using Quad = float __attribute__((vector_size(16)));

inline Vector Repeat(float x) {
  Vector vector;
  for (uint32_t i = 0; i < kVector; ++i) vector[i] = x;
  return vector;
}

template <uint32_t N>
inline kernel::Wide<float, N> Times(const kernel::Wide<float, N>& a,
                                    const kernel::Wide<float, N>& b) {
  kernel::Wide<float, N> product;
  for (uint32_t i = 0; i < N; ++i) product[i] = a[i] * b[i];
  return product;
}

// Adds the dot product of `a` and `b` to the total of `sums`, which `kernel::Sum` gives at the end.
template <uint32_t N>
inline void AddDot(const Run& a, const Run& b, kernel::Wide<float, N>& sums) {
  if constexpr (N == kRun) {
    sums = kernel::Fma(a, b, sums);
  } else {
    for (uint32_t i = 0; i < kRun; ++i) sums[0] += a[i] * b[i];
  }
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_VECTORS_H_
