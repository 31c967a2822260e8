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
  // The first and the last step at which the block is alive.
  uint32_t first = 0;
  uint32_t last = 0;
};

// Allocations are treated as stacked, so locations are ordered from low to high.
struct Location {
  uint32_t allocation = 0;
  uint64_t offset_bytes = 0;

  friend auto operator<=>(const Location&, const Location&) = default;
};

struct Packing {
  std::vector<Location> locations;
  uint64_t peak_live_bytes = 0;
};

// Both functions require that each block fits in `capacity_bytes`, and that the sizes and
// alignments add up to less than 2^62. Neither leaves an allocation without a block.

// Places `blocks` one after another, whatever their steps.
std::vector<Location> PackInOrder(std::span<const Block> blocks, uint64_t capacity_bytes);

// Lets `blocks` share bytes where their steps do not overlap. Takes O(n log n) time.
Packing PackSharing(std::span<const Block> blocks, uint64_t capacity_bytes);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_PACK_H_
