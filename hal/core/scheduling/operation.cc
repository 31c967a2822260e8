#include "hal/core/scheduling/operation.h"

#include <algorithm>

#include "halyard/status_macros.h"

namespace halyard::internal {

driver::Submission Work::Describe() const {
  if (borrowed.list != nullptr) return borrowed;
  return {.list = &list(),
          .compiled = commands ? prepared->compiled.get() : nullptr,
          .bindings = bindings.bindings(list().slot_count)};
}

absl::Status Work::BindSingle(const LogicalQueue& queue) {
  absl::Status status = bindings.Bind(queue, single.slots(), {});
  single.ForgetSlots();
  return status;
}

absl::StatusOr<bool> Work::Prepare(bool queue_is_busy) {
  if (allocating) {
    HALYARD_ASSIGN_OR_RETURN(const bool bound, allocating->ordered()->Bind(queue_is_busy));
    if (bound) allocating.reset();  // From here on, dropping the buffer frees it.
    return bound;
  }
  if (freeing) {
    HALYARD_ASSIGN_OR_RETURN(freed_block, freeing->ordered()->Unbind());
  }
  HALYARD_RETURN_IF_ERROR(bindings.ResolveHandles());
  return true;
}

bool Work::MayWrite(const Region& region) const {
  const auto writes = [&](const MemoryAccess& access) {
    return bindings.WrittenBy(access).Overlaps(region);
  };
  return also_written.Overlaps(region) || std::ranges::any_of(recording().accesses(), writes);
}

void Work::Release() {
  const CallbackScope scope;
  observers.End();  // Observers may still read the commands.
  if (allocating) allocating->ordered()->EndAllocate();
  if (freeing) freeing->ordered()->EndFree();
  single.Clear();
  commands.reset();
  bindings.Clear();
  borrowed.list = nullptr;
  host_step = nullptr;
  pool = WorkerPool::kOwnThread;
  is_call = false;
  if (native) {
    native = nullptr;
    late_failure = absl::OkStatus();
  }
  allocating.reset();
  also_written = {};
  freeing.reset();
  freed_block.reset();
}

}  // namespace halyard::internal
