// One greedy pass of packing: the best-fit skyline heuristic for strip packing, in which each block
// keeps its place in time and only its height is free.

#ifndef HAL_PLAN_SKYLINE_H_
#define HAL_PLAN_SKYLINE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "hal/plan/pack.h"

namespace halyard::internal::plan {

// Blocks with their steps renumbered as sections. A section is a stretch of time in which no block
// ends before another starts, so two blocks overlap in sections just when they do in steps.
struct Strip {
  uint32_t section_count() const { return static_cast<uint32_t>(starts.size() - 1); }

  std::vector<Block> blocks = {};     // In the order of `first`. None is empty.
  std::vector<uint32_t> starts = {};  // The first block of each section, and then their count.
  uint64_t capacity_bytes = 0;
  uint64_t grain_bytes = 1;  // The least of the alignments.
};

// The lowest spot for the block at or above `floor`.
Spot SpotAbove(Spot floor, const Block& block, uint64_t capacity_bytes);

// Again and again, finds a valley in the outline of what is placed and puts there the heaviest
// block whose lifetime fits in it, or fills the valley in if there is none. Weights are positive.
std::vector<Spot> PackSkyline(const Strip& strip, std::span<const double> weights);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_SKYLINE_H_
