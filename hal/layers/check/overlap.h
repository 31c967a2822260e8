// Finds a conflict among ranges that may all be used at once.

#ifndef HAL_LAYERS_CHECK_OVERLAP_H_
#define HAL_LAYERS_CHECK_OVERLAP_H_

#include <cstdint>
#include <optional>
#include <span>

#include "hal/layers/check/event.h"

namespace halyard::internal::check {

struct Usage {
  uintptr_t space = 0;  // Only ranges in the same space can overlap.
  ByteRange range;      // Not empty.
  uint64_t owner = 0;   // Ranges of the same owner never conflict.
  bool exclusive = false;
  uint32_t index = 0;  // Identifies the usage to the caller.
};

struct Overlap {
  uint32_t first = 0;  // The lower index.
  uint32_t second = 0;
  ByteRange range;
};

// Sorts `usages`, and finds two of different owners that overlap, at least one being exclusive.
std::optional<Overlap> FindOverlap(std::span<Usage> usages);

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_OVERLAP_H_
