// What both forms of the GPUs' matrix product work on.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_TILE_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_TILE_H_

#include <cstdint>

#include "../interface.h"

namespace halyard::llm::matmul {

// The columns of one step. Every width is a multiple of it.
inline constexpr uint32_t kDepth = kWidthMultiple;

// One workgroup's part of a product: up to `kTileRows` rows by one panel.
template <typename Weight>
struct Work {
  uint32_t rows;
  uint32_t columns;
  uint32_t tokens;
  bool accumulate;
  const Weight* matrix;  // [rows][columns]
  const float* input;    // [columns][kPanel]
  float* output;         // [rows][kPanel]
};

}  // namespace halyard::llm::matmul

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_TILE_H_
