// Maps a `QueueAffinity` to a physical device.

#ifndef HAL_CORE_BASE_AFFINITY_H_
#define HAL_CORE_BASE_AFFINITY_H_

#include <bit>
#include <cstddef>

#include "absl/status/statusor.h"
#include "hal/core/base/errors.h"
#include "halyard/affinity.h"

namespace halyard::internal {

// Returns the index of the physical device that `affinity` selects, which must be below `count`.
inline absl::StatusOr<size_t> Select(QueueAffinity affinity, size_t count) {
  const size_t index = std::countr_zero(affinity);
  if (index < count) return index;
  return Invalid("the affinity 0x", absl::Hex(affinity), " names no physical device; there ",
                 count == 1 ? "is " : "are ", count);
}

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_AFFINITY_H_
