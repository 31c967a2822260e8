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

// They are fed together, since one's backlog may be what another waits for, and lost together.
class Queues {
 public:
  explicit Queues(const Context& context);
  ~Queues();

  // Makes the first HSA queue, which shows whether a tool intercepts them. The others come with
  // `driver::Queue::Start`.
  absl::Status Create();

  std::vector<driver::Queue*> all() const;

  // As `PacketRing::IsIntercepted`.
  bool AreIntercepted() const;

 private:
  class Queue;

  // Whether the device is lost, or should be.
  bool HasError() const;
  // Stops every queue, the first time, and gives the cause. Needs `HasError()`.
  absl::Status MarkLost() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Feeds the backlogs, and notes whether any is left.
  void DrainBacklog() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Context& context_;
  Owned<void*> refusal_;  // An `amd::builtin::Refusal`, which the GPU writes.
  driver::Mutex mutex_;   // For every queue's `Submitter`.
  absl::Status loss_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> has_backlog_ = false;
  std::vector<std::unique_ptr<Queue>> queues_;
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_QUEUE_H_
