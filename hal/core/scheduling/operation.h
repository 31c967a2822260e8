// One entry of a queue, from its submission until it has signalled.

#ifndef HAL_CORE_SCHEDULING_OPERATION_H_
#define HAL_CORE_SCHEDULING_OPERATION_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "hal/core/commands/binding_table.h"
#include "hal/core/commands/command_buffer_state.h"
#include "hal/core/commands/recording.h"
#include "hal/core/memory/ordered_storage.h"
#include "hal/core/scheduling/observer.h"
#include "hal/core/scheduling/timeline.h"
#include "halyard/driver/queue.h"

namespace halyard::internal {

// Chooses the pool of threads that runs a host step.
enum class WorkerPool : uint8_t {
  kOwnThread,   // The step may block for anything, or a user's thread waits for it.
  kHostOnly,    // The step moves mapped bytes, and so never waits for a device.
  kWithDevice,  // The step waits for commands that it submits to a device.
};

// The commands or host step of an operation, and the objects that they keep alive. An empty `Work`
// is a barrier. Only the thread that has the operation changes it, without the scheduling lock.
struct Work {
  explicit Work(const PhysicalDevice& device)
      : single(device, /*allows_slots=*/false), bindings(device) {}

  const Recording& recording() const { return commands ? commands->recording : single; }

  const driver::CommandList& list() const { return commands ? *prepared->list : single.list(); }

  // Returns the submission for the vendor, without its ticket and waits.
  driver::Submission Describe() const;

  // Binds the slots of `single`, after its command has been recorded for `queue`.
  absl::Status BindSingle(const LogicalQueue& queue);

  // Allocates, frees and resolves queue-ordered memory, just before the work is issued. Returns
  // false if the work has to wait for memory and be tried again.
  absl::StatusOr<bool> Prepare(bool queue_is_busy);

  // Whether the work may write any of `region`. Any thread may call this until `Release` begins.
  bool MayWrite(const Region& region) const;

  // Drops all references, which may run users' callbacks. The arrays keep their capacity.
  void Release();

  Recording single;
  std::shared_ptr<CommandBufferState> commands;
  const PreparedList* prepared = nullptr;  // The list of `commands` that suits the bindings.
  BindingTable bindings;
  AccessSet scratch;            // Scratch space for `CommandBufferState::ListFor`.
  driver::Submission borrowed;  // If set, a host step's commands, which replace those above.
  absl::AnyInvocable<absl::Status()> host_step;
  WorkerPool pool = WorkerPool::kOwnThread;
  bool is_call = false;  // The host step is a user's, and so may block for anything.
  absl::AnyInvocable<void(void* stream)> native;
  absl::Status late_failure;  // The error of `native`, reported once the work has ended.
  std::shared_ptr<Storage> allocating;
  Region also_written;  // The region of `allocating`, or the host memory of a download.
  std::shared_ptr<Storage> freeing;
  std::shared_ptr<Storage> freed_block;
  Observers observers;
};

// Operations are reused, so that a warm submission allocates nothing.
struct Operation {
  struct Edge {
    using Key = std::pair<const Timeline*, uint64_t>;
    Key key() const { return {timeline.get(), value}; }

    std::shared_ptr<Timeline> timeline;
    uint64_t value = 0;
    bool held = false;  // Whether this wait is counted in its queue's `held_waits`.
  };

  explicit Operation(const PhysicalDevice& device) : work(device) {}

  Work work;
  std::vector<Edge> waits;
  std::vector<Edge> signals;

  LogicalQueue* queue = nullptr;
  uint64_t sequence = 0;  // The operation's value on its queue's `progress`.
  absl::Status status;
  Failure failure;              // Set from `status` once that is final.
  bool is_releasing = false;    // `work` is being released, and must not be read.
  bool outlives_close = false;  // The host step may use the device while it is closing.
  // If the operation found no memory, it is tried again once its device has finished this many
  // operations.
  uint64_t retry_at = 0;
  std::vector<driver::Dependency> dependencies;
  uint64_t ticket = 0;
  Operation* next = nullptr;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_OPERATION_H_
