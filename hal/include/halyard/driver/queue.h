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

// A submission to another queue of the same device. It has been submitted, and may be complete.
struct Dependency {
  Queue* queue = nullptr;
  uint64_t ticket = 0;  // 0 stands for none.
};

// Everything that a submission points to stays valid and unchanged until its ticket is reported.
struct Submission {
  uint64_t ticket = 0;  // One more than that of the last submission that succeeded; the first is 1.
  std::span<const Dependency> waits = {};  // At most one for each queue.
  const CommandList* list = nullptr;       // Empty only if there are waits or `native`.
  CompiledCommands* compiled = nullptr;    // `Device::Compile(*list)`, or null for work done once.
  Bindings bindings = {};
  // Set only with `Capabilities::native_stream`, and with an empty list. `Submit` calls it once
  // with the stream of `NativeWork`, and what it enqueues there is the work of this submission.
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

  // Creates the vendor's queue. The core calls this when it first assigns an API queue to this one,
  // before any hook that concerns a ticket, and calls it again only after an error. A device's
  // queues start one at a time, but work may be running on the others.
  virtual absl::Status Start(QueuePriority /*priority*/) { return absl::OkStatus(); }

  // Says what the queue serves from now on: `kTransfer` while all of its API queues have that role.
  // It is a hint, for a vendor with copy engines. Called after `Start`, perhaps during `Submit`.
  virtual void SetRole(QueueRole /*role*/) {}

  // Starts the work without waiting for it, and must not allocate once warm. Called from one thread
  // at a time. An error means that nothing has been started.
  virtual absl::Status Submit(const Submission& submission) = 0;

  // Called between submissions when the last ticket will signal a semaphore. If tracking a ticket
  // is costly, the driver may report unmarked tickets late, together with later ones.
  virtual void MarkLastTicket() {}

  // Returns the highest ticket that is complete, or 0. Never blocks.
  virtual absl::StatusOr<uint64_t> Poll() = 0;

  // Sleeps until `ticket`, which has been submitted, is complete or `timeout` (a few milliseconds)
  // has passed. Returns a complete ticket, which is below `ticket` only after a timeout.
  virtual absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) = 0;

  // Returns how long a waiter should poll before it sleeps: zero if polling would slow the work.
  virtual std::chrono::nanoseconds spin_time() const { return std::chrono::microseconds(200); }

  // Returns true if a submission costs far more than a command. The core then merges small
  // operations into one list while the device is busy. Once the device is lost, `Submit` must not
  // read its list.
  virtual bool prefers_batches() const { return false; }
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_QUEUE_H_
