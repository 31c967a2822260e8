// The hardware queue: a thread that runs submissions in order, and counts them.

#ifndef SAMPLES_PLUGIN_DRIVER_QUEUE_H_
#define SAMPLES_PLUGIN_DRIVER_QUEUE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "commands.h"
#include "halyard/driver/queue.h"
#include "halyard/driver/thread.h"

namespace serial {

class Queue final : public halyard::driver::Queue {
 public:
  ~Queue() override;

  absl::Status StartThread();

  absl::Status Submit(const halyard::driver::Submission& submission) override;
  absl::StatusOr<uint64_t> Poll() override { return completed_.load(); }
  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override;

 private:
  using Batch = std::vector<halyard::driver::Submission>;

  // Waits for submissions and moves them into `batch`. False when it is time to stop.
  bool Take(Batch& batch);
  void Serve();

  Interpreter interpreter_;
  halyard::driver::Mutex mutex_;
  halyard::driver::Condition on_submit_;
  halyard::driver::Condition on_complete_;
  Batch pending_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<uint64_t> completed_ = 0;  // Written under the lock.
  halyard::driver::Thread thread_;       // Last, so that it is joined first.
};

}  // namespace serial

#endif  // SAMPLES_PLUGIN_DRIVER_QUEUE_H_
