// The arguments of the one kernel that moves, converts, gathers and scatters rows.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_COPY_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_COPY_H_

#include <cstdint>

#include "integrations/ggml/kernels/tensor.h"

namespace halyard::ggml {

inline constexpr uint32_t kCopyInvocations = 256;

// How many values an invocation takes at a time from blocks, and stores in one.
inline constexpr uint32_t kDequantizedRun = 8;
inline constexpr uint32_t kQuantizedRun = 32;

// Which side's axis 1 is looked up in a tensor of indices.
enum class Indexed : uint32_t { kNeither, kSource, kTarget };

struct CopyArguments {
  Layout from;
  Layout to;
  Layout indices;
  // Element i of the target is element (i + shift) % from.ne of the source, on each axis.
  uint32_t shift[4];
  Indexed indexed;
  uint32_t has_wide_indices;

  // A workgroup takes `tile_rows` rows by `tile_runs` runs, with 2^`row_lane_bits` invocations for
  // each row on a GPU.
  uint32_t tile_rows;
  uint32_t tile_runs;
  uint32_t tiles_across;
  uint32_t row_lane_bits;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_COPY_H_
