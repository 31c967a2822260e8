// Checks an operation's accesses for races with earlier operations.

#ifndef HAL_LAYERS_CHECK_JUDGE_H_
#define HAL_LAYERS_CHECK_JUDGE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "hal/layers/check/region.h"

namespace halyard::internal::check {

// What an operation does to memory.
struct Footprint {
  Stamp stamp;
  SharedLabels labels;
  std::vector<Touch> touches;
  // The memory in which it begins or continues a run of this command buffer.
  uint64_t commands_id = 0;
  std::span<Shadow* const> runs;
};

// Refuses a race, a use outside a buffer's life, or a read of memory that was never written, or
// else notes the operation. `start` is what has ended before it starts. `witness` is the earliest
// known operation that comes after all of that, which may be this one.
absl::Status Judge(const Footprint& footprint, Clock start, Stamp witness, Lanes& lanes);

// The operation's event for one of its actions. Its clock has nothing but its stamp.
Event EventOf(const Footprint& footprint, const Action& action);

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_JUDGE_H_
