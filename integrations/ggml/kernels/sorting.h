// The arguments of the kernels that sort rows, or find their greatest elements.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_SORTING_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_SORTING_H_

#include <cstdint>

#include "integrations/ggml/kernels/tiles.h"

namespace halyard::ggml {

// The most elements that a workgroup sorts.
inline constexpr uint32_t kSortTileSize = 2048;

// Each segment of a row becomes a sorted run, of which the first `kept` elements are stored. If it
// is the whole row they are stored as columns, and otherwise as keys to be merged.
struct SortArguments {
  Tiles tiles;
  Operand x;
  uint32_t kept;
  uint32_t is_ascending;
};

// Each row has `run_count` runs, `stride` keys apart, of which every `fan_in` become one.
struct MergeArguments {
  Tiles tiles;  // The columns are the places of a row's keys.
  Divisor stride;
  Divisor fan_in;
  uint32_t run_count;
  uint32_t last_run_length;
  uint32_t merged_stride;
  uint32_t merged_row_length;
};

// How many of a token's chosen experts each lane of a subgroup can hold.
inline constexpr uint32_t kRoutedPerCpuLane = 16;
inline constexpr uint32_t kRoutedPerGpuLane = 2;

// What a router takes as the weight of a chosen expert.
enum class Routing : uint32_t {
  kLogit,
  kSoftmaxOfAll,
  kSoftmaxOfChosen,
};

// Chooses the `count` experts with the greatest logits for each token.
struct RouteArguments {
  Tiles tiles;
  Operand logits;
  uint32_t count;
  Routing routing;
  // Whether the weights are divided by their sum, or by `min_sum` if that is more.
  uint32_t normalizes = 0;
  float min_sum = 0;
  float scale = 1;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_SORTING_H_
