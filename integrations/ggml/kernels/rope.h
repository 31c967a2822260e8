// The arguments of the kernel for rotary position embeddings.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ROPE_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ROPE_H_

#include <cstdint>

#include "integrations/ggml/kernels/tiles.h"

namespace halyard::ggml {

// One dispatch takes up to this many tensors: the queries, the keys and the values.
inline constexpr uint32_t kMaxRopeParts = 3;
inline constexpr uint32_t kMaxRopePairs = 1024;
inline constexpr uint32_t kMaxRopeTileHeads = 256;

// How the pairs of a head are dealt to a token's four positions.
enum class Sections : uint32_t {
  kInTurn,
  kRestarting,  // As in turn, but each section starts again from the highest frequency.
  kInterleaved,
};

// A pair turns by position * 2^(pair * log2_ratio) / its frequency factor * its YaRN factor.
struct RopeAngles {
  uint32_t pair_count;
  float log2_ratio;
  // The YaRN factor moves from `frequency_scale` towards 1 by `extrapolation` times a ramp, which
  // falls from 1 to 0 from the pair `ramp_start` on.
  float frequency_scale;
  float extrapolation;
  float ramp_start;
  float ramp_slope;
  float cosine_scale;
  float sine_scale;
  uint32_t position_stride =
      0;  // From one of a token's positions to the next; 0 if it has only one.
  Sections sections = Sections::kInTurn;
  uint32_t section_sizes[3] = {};
  Divisor section_period = {};
};

// A tensor of heads, tokens and sequences. With weights, each head first gets an RMS norm. With
// slots, each token's heads go to the row of y that its slot names, if y has it.
struct RopePart {
  Operand x;
  Operand y;
  uint32_t head_count = 0;
  uint32_t pair_count = 0;  // It is 0 for values, which are only copied.
  float epsilon = 0;
  float scale = 1;
  uint32_t slot_stride = 0;  // In words of 32 bits.
  uint32_t slot_count = 0;
};

// The columns of the tiles are the heads, and their rows are the tokens. A GPU has one row in a
// tile.
struct RopeArguments {
  Tiles tiles = {};
  RopeAngles angles;
  RopePart parts[kMaxRopeParts] = {};
  uint32_t head_size;
  uint32_t first_column;  // The columns before this one, and those after the pairs, are copied.
  uint32_t pairs_are_adjacent;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ROPE_H_
