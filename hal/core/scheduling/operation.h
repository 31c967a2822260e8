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

// The threads that a host step runs on.
enum class Lane : uint8_t {
  kOwnThread,   // It may block for anything, as a `Call` may, or a user's thread waits for it.
  kHostOnly,    // It moves bytes that the host has mapped, and so never waits for a device.
  kWithDevice,  // It waits for commands that it gives a device.
};

// What an operation does, with all that this keeps alive. With nothing set, it is a barrier. It is
// only changed without the scheduling lock, by the one thread that has the operation at the time.
struct Work {
  explicit Work(const PhysicalDevice& device)
      : single(device, /*allows_slots=*/false), bindings(device) {}

  const Recording& recording() const { return commands ? commands->recording : single; }

  const driver::CommandList& list() const { return commands ? *prepared->list : single.list(); }

  // What the vendor is to run, but for the ticket and the waits.
  driver::Submission Describe() const;

  // Follows the recording of a single command for `queue`.
  absl::Status BindSingle(const LogicalQueue& queue);

  // Does the host's share of device work, just before that is issued. False if it has to wait for
  // memory, and is to be tried again.
  absl::StatusOr<bool> Prepare(bool queue_is_busy);

  // Whether it may write any of `region`. Any thread may ask until `Release` begins.
  bool MayWrite(const Region& region) const;

  // Lets go of everything but its capacity, which may run users' callbacks.
  void Release();

  Recording single;
  std::shared_ptr<CommandBufferState> commands;
  const PreparedList* prepared = nullptr;  // The list of `commands` that suits the bindings.
  BindingTable bindings;
  AccessSet scratch;            // For choosing that list.
  driver::Submission borrowed;  // Commands that a host step keeps alive, instead of those above.
  absl::AnyInvocable<absl::Status()> host_step;
  Lane lane = Lane::kOwnThread;
  bool is_call = false;  // The host step is a user's, and so may block for anything.
  absl::AnyInvocable<void(void* stream)> native;
  absl::Status late_failure;  // Found while it was issued, and reported when it has ended.
  std::shared_ptr<Storage> allocating;
  Region allocated;  // That of `allocating`, which is reset at issue.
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
    bool held = false;  // Of a wait: it is among its queue's `held_waits`.
  };

  explicit Operation(const PhysicalDevice& device) : work(device) {}

  Work work;
  std::vector<Edge> waits;
  std::vector<Edge> signals;

  LogicalQueue* queue = nullptr;
  uint64_t sequence = 0;  // Its value on the queue's `progress`.
  absl::Status status;
  Failure failure;              // Of `status`, once that is final.
  bool is_releasing = false;    // Its work is being released, and must not be looked at.
  bool outlives_close = false;  // Its host step may use the device while that is closing.
  // After it found no memory: the count of its device's finished operations at which to try again.
  uint64_t retry_at = 0;
  std::vector<driver::Dependency> dependencies;
  uint64_t ticket = 0;
  Operation* next = nullptr;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_OPERATION_H_
