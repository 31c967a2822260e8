// One greedy pass of packing: the best-fit skyline heuristic for strip packing, in which each block
// keeps its place in time and only its height is free.

#ifndef HAL_PLAN_SKYLINE_H_
#define HAL_PLAN_SKYLINE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "hal/plan/pack.h"

namespace halyard::internal::plan {

// Blocks with their steps renumbered as sections. A section is a span of steps in which no block
// ends before another starts, so two blocks overlap in sections exactly when they do in steps.
struct Strip {
  uint32_t section_count() const { return static_cast<uint32_t>(starts.size() - 1); }

  std::vector<Block> blocks = {};     // Sorted by `first`. No block is empty.
  std::vector<uint32_t> starts = {};  // Each section's first block, then the number of blocks.
  uint64_t capacity_bytes = 0;
  uint64_t granularity_bytes = 1;  // The least of the alignments.
};

// Returns the lowest location for `block` at or above `floor`.
Location LocationAbove(Location floor, const Block& block, uint64_t capacity_bytes);

// Repeatedly finds a valley in the skyline and places there the heaviest block whose lifetime fits,
// or fills the valley in if no block does. `weights` must be positive.
std::vector<Location> PackSkyline(const Strip& strip, std::span<const double> weights);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_SKYLINE_H_
