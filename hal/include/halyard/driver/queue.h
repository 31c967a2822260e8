// The driver contract: a hardware queue.

#ifndef HALYARD_DRIVER_QUEUE_H_
#define HALYARD_DRIVER_QUEUE_H_

#include <chrono>
#include <cstdint>
#include <span>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/device_info.h"
#include "halyard/driver/commands.h"

namespace halyard::driver {

class Queue;

// A submission to another queue of the same device. It has been made, and may be complete.
struct Dependency {
  Queue* queue = nullptr;
  uint64_t ticket = 0;  // 0 stands for none.
};

// All that it points to stays valid and unchanged until the queue has reported its ticket.
struct Submission {
  uint64_t ticket = 0;  // One more than that of the last submission that succeeded; the first is 1.
  std::span<const Dependency> waits = {};  // At most one for each queue.
  const CommandList* list = nullptr;       // Empty only if there are waits or `native`.
  CompiledCommands* compiled = nullptr;    // `Device::Compile(*list)`, or null for work done once.
  Bindings bindings = {};
  // Only with `Capabilities::native_stream`, and with an empty list. `Submit` calls it once with
  // the stream of `NativeWork`, and what it enqueues there is the work of this submission.
  absl::AnyInvocable<void(void* stream)>* native = nullptr;
};

// Runs submissions one after another. Each sees the writes of the submissions before it, of its
// waits, and of the host and the peers before `Submit`. Once its ticket is reported, the host and
// the peers see its writes.
//
// DataLoss from `Submit`, or any error from `Poll` or `Wait`, means that the device is lost and has
// stopped touching memory.
class Queue {
 public:
  virtual ~Queue() = default;

  // Makes the vendor's queue. Called before any hook that concerns a ticket, when a first queue of
  // the API is given this one; again only after an error. One queue of a device starts at a time,
  // but work may be running on the device's other queues.
  virtual absl::Status Start(QueuePriority /*priority*/) { return absl::OkStatus(); }

  // Starts the work without waiting for it, and once warm without allocating. Called from one
  // thread at a time. After an error nothing has been started.
  virtual absl::Status Submit(const Submission& submission) = 0;

  // Called between submissions when a semaphore is to be signalled with the last ticket. A driver
  // for which it costs something to learn of a ticket may report any other late, with later ones.
  virtual void MarkLastTicket() {}

  // The highest ticket that is complete, or 0. Never blocks.
  virtual absl::StatusOr<uint64_t> Poll() = 0;

  // Sleeps until a submitted ticket is complete or the timeout, a few milliseconds, has passed.
  // Gives a ticket that is complete, which is below `ticket` only after a timeout.
  virtual absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) = 0;

  // How long a waiter should poll before it sleeps. Zero where polling would slow the work down.
  virtual std::chrono::nanoseconds spin_time() const { return std::chrono::microseconds(200); }

  // True where a submission costs far more than a command. The core then merges small operations
  // into one list while the device is busy. After a loss, `Submit` must not read its list.
  virtual bool prefers_batches() const { return false; }
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_QUEUE_H_
