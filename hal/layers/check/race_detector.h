// Checks an operation's accesses for races with earlier operations.

#ifndef HAL_LAYERS_CHECK_RACE_DETECTOR_H_
#define HAL_LAYERS_CHECK_RACE_DETECTOR_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "hal/layers/check/region.h"

namespace halyard::internal::check {

// The memory accesses of one operation.
struct Footprint {
  Epoch epoch;
  SharedLabels labels;
  std::vector<RegionAccess> accesses;
  // The executed command buffer, and the shadows in which it begins or continues a run.
  uint64_t commands_id = 0;
  std::span<Shadow* const> runs;
};

// Returns an error for a race, a use outside a buffer's lifetime, or a read of unwritten memory.
// Otherwise records the accesses of `footprint`. `start` holds the work that ends before the
// operation starts. `successor` is the earliest known operation that follows all of `start`, and
// may be this one.
absl::Status CheckAndRecord(const Footprint& footprint, VectorClock start, Epoch successor,
                            QueueClocks& clocks);

// Returns the operation's event for `action`. The event's clock holds only the operation's epoch.
Event EventOf(const Footprint& footprint, const Action& action);

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_RACE_DETECTOR_H_
