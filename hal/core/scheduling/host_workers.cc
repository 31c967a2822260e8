#include "hal/core/scheduling/host_workers.h"

#include <utility>

#include "hal/core/scheduling/scheduler_lock.h"
#include "halyard/status_macros.h"

namespace halyard::internal {

absl::Status HostWorkers::Run(absl::AnyInvocable<void()> task) {
  driver::MutexLock lock(mutex_);
  absl::Status status = EnsureFreeThread();
  if (threads_.empty()) return status;
  tasks_.push_back(std::move(task));
  return absl::OkStatus();
}

absl::Status HostWorkers::RunIfFree(absl::AnyInvocable<void()> task) {
  driver::MutexLock lock(mutex_);
  HALYARD_RETURN_IF_ERROR(EnsureFreeThread());
  tasks_.push_front(std::move(task));
  return absl::OkStatus();
}

std::vector<driver::Thread> HostWorkers::Stop() {
  driver::MutexLock lock(mutex_);
  stopped_ = true;
  wake_.NotifyAll();
  return std::exchange(threads_, {});
}

absl::Status HostWorkers::EnsureFreeThread() {
  if (free_threads_ > 0) {
    wake_.NotifyOne();
    return absl::OkStatus();
  }
  if (stopped_ || threads_.size() == max_threads_) {
    return absl::ResourceExhaustedError("no thread is free");
  }
  HALYARD_ASSIGN_OR_RETURN(
      driver::Thread thread,
      driver::Thread::Start("halyard-host", [self = shared_from_this()] { self->Work(); }));
  threads_.push_back(std::move(thread));
  ++free_threads_;
  return absl::OkStatus();
}

void HostWorkers::Work() {
  const CallbackScope scope;
  driver::MutexLock lock(mutex_);
  while (!stopped_ || !tasks_.empty()) {
    if (tasks_.empty()) {
      wake_.Wait(mutex_);
      continue;
    }
    absl::AnyInvocable<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    --free_threads_;
    // If no thread can be added, the remaining tasks wait for the existing ones.
    if (!tasks_.empty()) EnsureFreeThread().IgnoreError();
    mutex_.Unlock();
    std::exchange(task, nullptr)();  // The task is also destroyed without the lock.
    mutex_.Lock();
    ++free_threads_;
  }
}

}  // namespace halyard::internal
