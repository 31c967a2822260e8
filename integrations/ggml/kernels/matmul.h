// The arguments of the matrix products. The host and the kernels both include this file.
//
// A product multiplies each row of a matrix of weights by each of many columns, which ggml stores
// as the rows of its input. `prepare_input` first copies the input in the form that the product's
// arithmetic takes. The weights stay as they are, and each workgroup unpacks those of its tile.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_H_

#include <cstdint>

#include "integrations/ggml/kernels/format_id.h"
#include "integrations/ggml/kernels/tensor.h"

namespace halyard::ggml {

// A tensor that is multiplied.
struct Factor {
  Layout layout;
  Format format;
  uint32_t has_wide_rows;  // Whether the rows are dense, and start at multiples of 16 bytes.
};

enum class InputForm : uint32_t {
  kFloats,
  kBFloat16,
  kBytes,  // An `InputGroup` for each 32 values.
  // The row is divided by a power of two, which suits it to the range of halves. That float is in
  // the row's last bytes.
  kHalves,
  // The same, but each run of `kDepthMultiple` values has first 8 of each of its four groups of 32,
  // then the next 8 of each, and so on.
  kInterleavedHalves,
};

// A prepared row is filled with zeros up to a multiple of this many values.
inline constexpr uint32_t kDepthMultiple = 128;

// Each of 32 values is `scale` times a signed byte. The sums are those of the values.
struct alignas(16) InputGroup {
  uint32_t words[8];
  float scale;
  float sum;
  float half_sums[2];
};

// The sides of the square tiles on GPUs. A workgroup has twice as many invocations.
inline constexpr uint32_t kSmallTile = 64;
inline constexpr uint32_t kLargeTile = 128;
inline constexpr uint32_t kLargeTileSharedBytes = 40 << 10;

// The largest tile on the CPU.
inline constexpr uint32_t kCpuTileRows = 32;
inline constexpr uint32_t kCpuTileColumns = 512;

// The rows of the prepared input and of the output that belong to one column of a product.
struct Column {
  uint32_t input;
  uint32_t output;
};

// The columns of one tile of a mixture of experts: a range of the list that is sorted by expert.
struct ExpertTile {
  uint32_t expert;
  uint32_t first;
  uint32_t count;
};

// The ids of the experts that each token has chosen.
struct ExpertChoices {
  uint64_t token_stride_bytes;
  uint64_t choice_stride_bytes;
  uint32_t tokens;
  uint32_t choices;  // For each token.
  uint32_t inputs;   // For each token, which its choices take in turn.
  uint32_t experts;
  uint32_t tile_columns;
};

// A batch is the columns that share a matrix of weights. With experts, each tile is a batch. Where
// the depth is cut in parts, each part has an output of its own, and `sum_parts` adds them.
struct Product {
  Factor weights;
  uint32_t columns = 0;  // Of each batch.
  uint32_t batches = 1;
  uint32_t repeats = 1;     // How often each index along the weights' last axis is used.
  uint32_t input_rows = 0;  // They are used again if there are more columns.
  uint32_t input_stride_bytes = 0;
  uint32_t output_start = 0;  // These four count floats.
  uint32_t output_stride = 0;
  uint32_t addend_stride = 0;
  uint32_t part_stride = 0;
  uint32_t tile_columns = 0;
  uint32_t parts = 1;
  uint32_t part_depth = 0;
};

inline constexpr uint32_t kSumsInWorkgroup = 256;

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_H_
