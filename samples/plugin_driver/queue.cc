#include "queue.h"

#include "halyard/driver/host_library.h"
#include "halyard/status_macros.h"

namespace serial {

namespace driver = halyard::driver;

Queue::~Queue() {
  const driver::MutexLock lock(mutex_);
  stopping_ = true;
  on_submit_.NotifyOne();
}

absl::Status Queue::StartThread() {
  HALYARD_RETURN_IF_ERROR(interpreter_.Reserve());
  HALYARD_ASSIGN_OR_RETURN(thread_, driver::Thread::Start("serial", [this] { Serve(); }));
  return absl::OkStatus();
}

// The core keeps all that a submission points to. With one queue, it never has `waits`.
absl::Status Queue::Submit(const driver::Submission& submission) {
  const driver::MutexLock lock(mutex_);
  pending_.push_back(submission);
  on_submit_.NotifyOne();
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Queue::Wait(uint64_t ticket, std::chrono::nanoseconds timeout) {
  const driver::Clock::time_point deadline = driver::Clock::now() + timeout;
  const driver::MutexLock lock(mutex_);
  while (completed_ < ticket && on_complete_.Wait(mutex_, deadline)) {
  }
  return completed_.load();
}

bool Queue::Take(Batch& batch) {
  const driver::MutexLock lock(mutex_);
  while (pending_.empty() && !stopping_) on_submit_.Wait(mutex_);
  // Both keep their capacity, so that a warm `Submit` does not allocate.
  batch.clear();
  batch.swap(pending_);
  return !batch.empty();
}

void Queue::Serve() {
  driver::HostLibrary::AdoptThread();  // The core destroys executables before their device.
  for (Batch batch; Take(batch);) {
    for (const driver::Submission& submission : batch) {
      interpreter_.Run(*submission.list, submission.bindings);
      const driver::MutexLock lock(mutex_);
      completed_ = submission.ticket;
      on_complete_.NotifyAll();
    }
  }
}

}  // namespace serial
