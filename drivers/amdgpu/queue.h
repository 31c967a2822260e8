// A device's hardware queues.

#ifndef HALYARD_DRIVERS_AMDGPU_QUEUE_H_
#define HALYARD_DRIVERS_AMDGPU_QUEUE_H_

#include <atomic>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "drivers/amdgpu/context.h"
#include "drivers/amdgpu/owned.h"
#include "halyard/driver/queue.h"
#include "halyard/driver/thread.h"

namespace halyard::amdgpu {

// The queues share one lock, since one may wait for another's backlog, and they are lost together.
class Queues {
 public:
  explicit Queues(const Context& context);
  ~Queues();

  // Creates the first HSA queue, which shows whether a tool intercepts queues. The others are
  // created by `driver::Queue::Start`.
  absl::Status Create();

  std::vector<driver::Queue*> all() const;

  // See `PacketRing::IsIntercepted`.
  bool AreIntercepted() const;

 private:
  class Queue;

  // Returns true if ROCr has reported an error, or the GPU has refused an indirect dispatch.
  bool HasError() const;
  // Stops every queue on the first call, and returns the cause. `HasError()` must be true.
  absl::Status MarkLost() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Drains each queue's backlog as far as possible, and updates `has_backlog_`.
  void DrainBacklog() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Context& context_;
  Owned<void*> refusal_;  // An `amd::builtin::Refusal`, which the GPU writes.
  driver::Mutex mutex_;   // Guards every queue's `Submitter`.
  absl::Status loss_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> has_backlog_ = false;
  std::vector<std::unique_ptr<Queue>> queues_;
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_QUEUE_H_
