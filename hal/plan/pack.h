// Finding offsets for blocks of memory.

#ifndef HAL_PLAN_PACK_H_
#define HAL_PLAN_PACK_H_

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

namespace halyard::internal::plan {

struct Block {
  uint64_t size_bytes = 0;
  uint64_t alignment_bytes = 1;
  // The steps at which it is alive, both included.
  uint32_t first = 0;
  uint32_t last = 0;
};

// Allocations are thought of as stacked, so spots are ordered from low to high.
struct Spot {
  uint32_t allocation = 0;
  uint64_t offset_bytes = 0;

  friend auto operator<=>(const Spot&, const Spot&) = default;
};

struct Packing {
  std::vector<Spot> spots;
  uint64_t peak_live_bytes = 0;
};

// In both, each block fits in `capacity_bytes`, the sizes and alignments add up to less than 2^62,
// and no allocation is left without a block.

// One after another, whatever their steps.
std::vector<Spot> PackInOrder(std::span<const Block> blocks, uint64_t capacity_bytes);

// Blocks share bytes when their steps do not overlap. Takes O(n log n) time.
Packing PackSharing(std::span<const Block> blocks, uint64_t capacity_bytes);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_PACK_H_
