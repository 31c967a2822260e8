// The arguments of the kernels of recurrent models.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_RECURRENT_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_RECURRENT_H_

#include <cstdint>

#include "integrations/ggml/kernels/tiles.h"

namespace halyard::ggml {

// The columns of the tiles are the channels, and their rows are runs of tokens, and sequences.
struct ConvolveArguments {
  Tiles tiles;
  Operand x;
  Operand taps;
  Operand y;
  uint32_t token_count;
  uint32_t run_length;
  uint32_t applies_silu;
};

// A workgroup has this many rows of a head's state. On a GPU some lanes share each of them.
inline constexpr uint32_t kDeltaNetRows = 16;
constexpr uint32_t DeltaNetLanes(uint32_t head_size) { return head_size < 32 ? 4 : 8; }

struct DeltaNetArguments {
  Operand q;
  Operand k;
  Operand v;
  Operand g;
  Operand beta;
  Divisor q_heads;
  Divisor k_heads;
  Divisor sequences_per_q;
  Divisor sequences_per_k;
  uint32_t token_count;
  uint32_t gates_each_column;
  // The strides of the states are in floats. The states after the last `snapshot_count` tokens are
  // stored, and each is `snapshot_stride` after that of the next token.
  uint32_t snapshot_count;
  int64_t snapshot_stride;
  int64_t last_snapshot_offset;
  uint64_t initial_sequence_stride;
};

// The columns of the tiles are those of b, and their rows are the matrices.
struct SolveArguments {
  Tiles tiles;
  Operand a;
  Operand b;  // Also that of the solution.
  uint32_t size;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_RECURRENT_H_
