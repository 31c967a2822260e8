// The threads that run host steps.

#ifndef HAL_CORE_SCHEDULING_HOST_WORKERS_H_
#define HAL_CORE_SCHEDULING_HOST_WORKERS_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// A thread is added whenever tasks are left and none is free, up to `max_threads`. Tasks that may
// block for each other need no limit. The threads share this object, since a task may release its
// owner.
class HostWorkers : public std::enable_shared_from_this<HostWorkers> {
 public:
  explicit HostWorkers(size_t max_threads = SIZE_MAX) : max_threads_(max_threads) {}

  // Queues `task`. Fails only if the pool has no thread and cannot start one.
  absl::Status Run(absl::AnyInvocable<void()> task);
  // As `Run`, but fails if `task` would have to wait for a busy thread.
  absl::Status RunIfFree(absl::AnyInvocable<void()> task);

  // Tells the threads to end once no task is left, and returns them for joining.
  std::vector<driver::Thread> Stop();

 private:
  absl::Status EnsureFreeThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Work();

  const size_t max_threads_;
  driver::Mutex mutex_;
  driver::Condition wake_;
  std::deque<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  std::vector<driver::Thread> threads_ ABSL_GUARDED_BY(mutex_);
  size_t free_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_HOST_WORKERS_H_
