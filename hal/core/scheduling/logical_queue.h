// The state behind a `Queue` handle.

#ifndef HAL_CORE_SCHEDULING_LOGICAL_QUEUE_H_
#define HAL_CORE_SCHEDULING_LOGICAL_QUEUE_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "hal/core/base/failure.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/scheduling/intrusive_queue.h"
#include "hal/core/scheduling/operation.h"
#include "hal/core/scheduling/timeline.h"

namespace halyard::internal {

class Scheduler;

// The arguments of the wait in which a thread is blocked.
struct HostWait {
  std::span<const TimelinePoint> points;
  WaitMode mode = WaitMode::kAll;
  const LogicalQueue* queue = nullptr;  // Set if the one point is on this queue's `progress`.
  absl::Duration timeout = absl::InfiniteDuration();
};

// `Close` and the exit wait this long for `Call`s that may never stop: one that pauses in a wait
// for a missing signal, and those that keep submitting others.
inline constexpr std::chrono::seconds kGracePeriod(5);

// A queue that holds work is either blocked (`waiter` is subscribed) or claimed by exactly one
// thread, which advances it or runs its host step.
struct LogicalQueue : std::enable_shared_from_this<LogicalQueue> {
  enum class Owner : uint8_t { kUser, kHostStep };

  LogicalQueue(std::shared_ptr<Scheduler> scheduler, HardwareQueue& hardware, Owner owner,
               QueueTable::Lease lease = nullptr)
      : scheduler(std::move(scheduler)),
        hardware(hardware),
        lease(std::move(lease)),
        owner(owner) {}

  // Prefixes `status` with the queue's label and the name of the refused call.
  absl::Status Refusal(const char* call, const absl::Status& status) const {
    return WithLabel(Within(status, call), "queue", label);
  }

  // Links the queue into the list at `first_busy`, which keeps it alive, unless it is there
  // already.
  void MarkBusy() HALYARD_SCHEDULING {
    if (self) return;
    self = shared_from_this();
    next_busy = std::exchange(first_busy, this);
    if (next_busy != nullptr) next_busy->link_to_this = &next_busy;
    link_to_this = &first_busy;
  }
  // Unlinks the queue, and returns the reference that kept it alive.
  std::shared_ptr<LogicalQueue> MarkIdle() HALYARD_SCHEDULING {
    *link_to_this = next_busy;
    if (next_busy != nullptr) next_busy->link_to_this = link_to_this;
    return std::move(self);
  }

  // The process's queues that have unfinished work, linked through `next_busy`.
  static constinit inline LogicalQueue* first_busy HALYARD_SCHEDULED = nullptr;
  // The queue whose host step the calling thread is running, or null.
  static constinit inline thread_local LogicalQueue* running = nullptr;

  const std::shared_ptr<Scheduler> scheduler;
  HardwareQueue& hardware;
  // The lease on `hardware`. It is null in a queue that runs segments of another queue's work.
  const QueueTable::Lease lease;
  const Owner owner;
  // The label and the layers are set before any handle is given out.
  std::string label;
  std::shared_ptr<const LayerStack> layers;
  Attachments attachments;
  // Keeps submissions in order while their observers admit them. Taken before the scheduler's lock.
  std::mutex admission_mutex;
  // The error of a refused batch, which stops later work before it reaches `failure`. The
  // `submit_mutex` of `hardware` guards it.
  absl::Status batch_error;

  std::shared_ptr<LogicalQueue> self HALYARD_SCHEDULED;  // Set while the queue has unfinished work.
  IntrusiveQueue<Operation> held HALYARD_SCHEDULED;      // Submitted, and not issued yet.
  uint64_t submitted HALYARD_SCHEDULED = 0;
  uint64_t last_call HALYARD_SCHEDULED = 0;  // The sequence number of a user's last `Call`.
  // The sequence number of the last operation that a host step, of any queue, has submitted here.
  uint64_t last_from_step HALYARD_SCHEDULED = 0;
  // Counts the operations that have ended, failed ones too. It never fails itself.
  Timeline progress;
  const HostWait* step_wait HALYARD_SCHEDULED = nullptr;  // Set while the host step is in a wait.
  // Whether the running host step has had a wait for semaphores time out.
  bool step_has_timed_out HALYARD_SCHEDULED = false;
  LogicalQueue* next_busy HALYARD_SCHEDULED = nullptr;
  LogicalQueue** link_to_this HALYARD_SCHEDULED = nullptr;
  Failure failure HALYARD_SCHEDULED;
  uint64_t failed_sequence HALYARD_SCHEDULED = 0;

  Waiter waiter{*this};
  // Counts the held operations' waits for each point whose signal had not been issued at their
  // submission.
  absl::flat_hash_map<Operation::Edge::Key, size_t> held_waits HALYARD_SCHEDULED;
  // Lets the deadlock search skip along a chain of blocked queues to `target`. It is valid while
  // both queues still have these operations at their heads.
  struct Shortcut {
    std::weak_ptr<const LogicalQueue> target;
    uint64_t own_head = 0;
    uint64_t target_head = 0;
  };
  mutable Shortcut shortcut HALYARD_SCHEDULED;
  LogicalQueue* next = nullptr;  // Links the queues that one `SchedulerLock` has claimed.
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_LOGICAL_QUEUE_H_
