// The arguments and tile sizes of flash attention. The host and the kernels both include this file.
//
// The query heads that share a head of the cache, for all tokens, are the rows of one problem. A
// workgroup takes a tile of those rows, and walks over the cache's positions a tile at a time. The
// grid's x counts the tiles of rows, and its z the cache's heads and sequences. Its y splits the
// walk: split `s` takes every `y`th tile from the `s`th, so that a mask leaves the splits balanced.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_H_

#include <cstdint>

#include "integrations/ggml/kernels/alibi.h"
#include "integrations/ggml/kernels/format_id.h"
#include "integrations/ggml/kernels/tensor.h"

namespace halyard::ggml::attention {

inline constexpr uint32_t kWorkgroupSize = 256;
inline constexpr uint32_t kMaxSplits = 64;
inline constexpr uint32_t kMaxHeadSize = 576;

// Kernels read this many values of a head at once, so it divides the head's size.
inline constexpr uint32_t kRun = 8;

struct TileShape {
  uint32_t rows;
  uint32_t positions;
  uint32_t columns = kMaxHeadSize;  // Wider values take more than one dispatch.
};

inline constexpr TileShape kShortTile = {4, kWorkgroupSize};
inline constexpr TileShape kTallTile = {8, kWorkgroupSize};
inline constexpr TileShape kMatrixTile = {64, 64, 256};
inline constexpr TileShape kCpuTile = {96, 64};

// The keys or the values. Axis 1 counts positions, and its stride is below 2^32.
struct CacheLayout : Layout {
  Format format;
};

// Scores are kept as logarithms to base 2.
struct Problem {
  Layout q;
  CacheLayout k;
  CacheLayout v;
  Layout mask;
  uint32_t group_size;  // So many query heads share a head of the cache.
  float cap_scale;      // Unless this is 0, a dot product first becomes `tanh(cap_scale * dot)`.
  float scale;
  Alibi alibi;
  uint32_t first_column;  // Of the values that this dispatch sums.
};

}  // namespace halyard::ggml::attention

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_H_
