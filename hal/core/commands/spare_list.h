// Lets one-shot command buffers reuse each other's memory.

#ifndef HAL_CORE_COMMANDS_SPARE_LIST_H_
#define HAL_CORE_COMMANDS_SPARE_LIST_H_

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "hal/core/commands/memory_access.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// The arrays of a recording that grow with its commands.
struct RecordingArrays {
  driver::CommandList list;
  std::vector<MemoryAccess> accesses;
};

// Passes the arrays of one one-shot command buffer on to the next. Growing them anew each time
// costs about as much as filling them.
class SpareList {
 public:
  RecordingArrays Take() {
    driver::MutexLock lock(mutex_);
    return std::exchange(arrays_, {});
  }

  // Keeps the empty `arrays` if they are larger than the spare ones, and not huge.
  void Give(RecordingArrays arrays) {
    constexpr size_t kMaxCommands = 1 << 16;
    const size_t capacity = arrays.list.commands.capacity();
    if (capacity > kMaxCommands) return;
    driver::MutexLock lock(mutex_);
    if (capacity > arrays_.list.commands.capacity()) std::swap(arrays, arrays_);
  }

 private:
  driver::Mutex mutex_;
  RecordingArrays arrays_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_SPARE_LIST_H_
