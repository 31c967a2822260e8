// Holds the stacks of the invocations that wait at a barrier.

#ifndef DRIVERS_CPU_SAVED_STACKS_H_
#define DRIVERS_CPU_SAVED_STACKS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include "drivers/cpu/device_limits.h"
#include "drivers/cpu/fault.h"
#include "drivers/cpu/machine.h"

namespace halyard::cpu {

// The state that the workers of a device share.
struct WorkerGroup {
  const Machine& machine;
  const uint32_t size;
  Fault fault = {};
  // Held by a worker whose saved stacks are too large for every worker to have as much.
  std::mutex large_stacks = {};
};

// One worker's stack copies, in a mapping that has a slot for each invocation and grows on demand.
class SavedStacks {
 public:
  explicit SavedStacks(WorkerGroup& group)
      : group_(group), large_lock_(group.large_stacks, std::defer_lock) {}
  ~SavedStacks() { Unmap(); }

  // Prepares for a workgroup of `invocations`. No stack may be saved at this point.
  void Reset(uint32_t invocations) {
    slot_count_ = invocations;
    slot_bytes_ = 0;
  }

  // Copies `stack`. If there is no memory for it, reports the group's fault and returns false.
  bool Save(uint32_t invocation, std::span<const std::byte> stack);

  // Copies the stack of `invocation` back so that it ends at `top`, and returns its start.
  std::byte* Restore(uint32_t invocation, std::byte* top);

  // Releases a large mapping. Called when the worker has finished its current workgroups.
  void Trim() {
    if (mapped_bytes_ > kKeptBytes || large_lock_.owns_lock()) Unmap();
    if (large_lock_.owns_lock()) large_lock_.unlock();
  }

 private:
  static constexpr size_t kKeptBytes = 64 << 20;

  bool Widen(size_t stack_bytes);
  // If there is not enough memory, reports the group's fault and returns null.
  std::byte* Map(size_t size_bytes);
  void Unmap();

  WorkerGroup& group_;
  std::unique_lock<std::mutex> large_lock_;
  std::byte* slots_ = nullptr;
  size_t mapped_bytes_ = 0;
  size_t slot_bytes_ = 0;
  uint32_t slot_count_ = 0;
  std::array<uint32_t, kMaxInvocations> used_bytes_ = {};
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_SAVED_STACKS_H_
