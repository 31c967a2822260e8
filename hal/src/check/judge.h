// Holds one operation against all that was judged before it.

#ifndef HAL_SRC_CHECK_JUDGE_H_
#define HAL_SRC_CHECK_JUDGE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "hal/src/check/region.h"

namespace halyard::internal::check {

// What an operation does to memory.
struct Footprint {
  Stamp stamp;
  SharedLabel commands;
  std::vector<Touch> touches;
  // The memory in which it begins or continues a run of this command buffer.
  uint64_t commands_id = 0;
  std::span<Shadow* const> runs;
};

// Refuses a race, a use outside a buffer's life, or a read of memory that was never written.
// `clock` is what has ended before the operation starts.
absl::Status Judge(const Footprint& footprint, const Clock& clock, const Lanes& lanes);

// Notes an operation that has passed. `clock` now includes it.
void Commit(const Footprint& footprint, const Clock& clock, const Lanes& lanes);

}  // namespace halyard::internal::check

#endif  // HAL_SRC_CHECK_JUDGE_H_
