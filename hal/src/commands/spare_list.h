#ifndef HAL_SRC_COMMANDS_SPARE_LIST_H_
#define HAL_SRC_COMMANDS_SPARE_LIST_H_

#include <cstddef>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// Passes the arrays of one one-shot command buffer on to the next. Growing them anew each time
// costs about as much as filling them.
class SpareList {
 public:
  driver::CommandList Take() {
    driver::MutexLock lock(mutex_);
    return std::exchange(list_, {});
  }

  // `list` is empty.
  void Give(driver::CommandList list) {
    constexpr size_t kMaxCommands = 1 << 16;
    if (list.commands.capacity() > kMaxCommands) return;
    driver::MutexLock lock(mutex_);
    if (list.commands.capacity() > list_.commands.capacity()) std::swap(list, list_);
  }

 private:
  driver::Mutex mutex_;
  driver::CommandList list_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal

#endif  // HAL_SRC_COMMANDS_SPARE_LIST_H_
