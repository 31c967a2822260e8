// A command list with a timestamp at each of its barriers.

#ifndef HAL_LAYERS_TRACE_TIMED_LIST_H_
#define HAL_LAYERS_TRACE_TIMED_LIST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "halyard/driver/commands.h"

namespace halyard::internal::trace {

// The timestamps go to an extra slot after the original's. Only the last one adds a barrier, so the
// commands of a concurrent group stay concurrent, and share one interval.
struct TimedList {
  // The commands of one name between two timestamps.
  struct Part {
    uint32_t first_timestamp = 0;
    std::string name = {};
    std::string kernel = {};  // Set if `name` is the label of a dispatch.
    uint32_t count = 0;
    uint32_t group_size = 0;               // Counts all commands between the two timestamps.
    std::vector<uint32_t> transfers = {};  // The indices in `list` of its fills or copies.
    std::string description = {};          // Caches `Describe` if no binding can change it.
  };

  explicit TimedList(const driver::CommandList& original);

  std::string Describe(const Part& part, const driver::Bindings& bindings) const;

  driver::CommandList list;
  std::vector<Part> parts;
  uint32_t timestamp_count = 0;
};

}  // namespace halyard::internal::trace

#endif  // HAL_LAYERS_TRACE_TIMED_LIST_H_
