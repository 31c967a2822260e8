// What the kernels of this folder and their callers agree on. Each kernel takes two inputs, an
// output and the number of columns.

#ifndef HALYARD_TOOLS_BENCH_KERNELS_ONE_SOURCE_INTERFACE_H_
#define HALYARD_TOOLS_BENCH_KERNELS_ONE_SOURCE_INTERFACE_H_

#include <cstdint>

#include "halyard/kernel/numbers.h"

namespace halyard::bench {

// A workgroup of a matrix-vector product has this many rows, and the others have one. The columns
// of a product are a multiple of 64.
inline constexpr uint32_t kProductRows = 4;

inline constexpr float kAddendScale = 0.5f;
inline constexpr float kNormEpsilon = 1e-5f;

// 32 weights, each `scale * (nibble - 8)`, with the first 16 in the low nibbles. This is the layout
// of Q4_0 in GGUF files.
struct WeightBlock {
  kernel::Half scale;
  uint16_t nibbles[8];
};

// 32 inputs, each `scale` times a signed byte.
struct InputBlock {
  float scale;
  uint32_t bytes[8];
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_KERNELS_ONE_SOURCE_INTERFACE_H_
