// An open device, from which everything else is made.

#ifndef HALYARD_DEVICE_H_
#define HALYARD_DEVICE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/affinity.h"
#include "halyard/buffer.h"
#include "halyard/command_buffer.h"
#include "halyard/device_info.h"
#include "halyard/executable.h"
#include "halyard/fwd.h"
#include "halyard/native.h"
#include "halyard/queue.h"

namespace halyard {

// Every allocation starts at a multiple of this, and counts as a multiple of it.
inline constexpr uint64_t kAllocationAlignment = 256;

struct MemoryUse {
  // Of `Memory::kDevice`: the most that may be reserved (`?memory_limit=`, or all the device has),
  // what buffers and unfinished work hold, the most that they have held at once, and what has been
  // taken from the vendor.
  uint64_t budget_bytes = 0;
  uint64_t live_bytes = 0;
  uint64_t peak_bytes = 0;
  uint64_t reserved_bytes = 0;
  // What the vendor says is left for all processes, if it says. Reserved memory is not part of it.
  std::optional<uint64_t> vendor_free_bytes = {};
  // Of `Memory::kHost`, staging included.
  uint64_t host_live_bytes = 0;
  uint64_t host_reserved_bytes = 0;
};

struct QueueOptions {
  QueueAffinity affinity = kAnyAffinity;
  std::string label = {};
  QueueRole role = QueueRole::kCompute;
  QueuePriority priority = QueuePriority::kNormal;
  // Asks for a hardware queue that no other queue shares while this one lives or has work.
  bool exclusive = false;
};

// One or more physical devices, from `OpenDevice`. Each queue, buffer and command buffer belongs to
// one of them; an executable is loaded on all. What is made from a device keeps it alive, and works
// only with that device, except that any buffer can be copied to any other.
//
// Releasing the last `Device` or `Queue` handle blocks until started work has ended, except for a
// `Call`. That and the work behind it go on, and the process waits for them when it exits.
//
// After `Close`, and in the child of a fork, calls that make something or submit work are
// FailedPrecondition. After the device is lost they are DataLoss.
class Device {
 public:
  Device() = default;

  uint32_t physical_device_count() const;
  // Empty if the affinity selects nothing. Valid while a copy of this handle lives.
  const DeviceInfo& info(QueueAffinity affinity = kAnyAffinity) const;
  // The physical devices whose allocations the selected one can use as its own, itself included.
  // Imports and globals are never shared.
  QueueAffinity peers(QueueAffinity affinity = kAnyAffinity) const;
  // All 0 if the affinity selects nothing. Valid while anything of this device lives.
  NativeDevice native(QueueAffinity affinity = kAnyAffinity) const;
  // The sums over all the physical devices in the set.
  MemoryUse memory(QueueAffinity affinity = kAnyAffinity) const;

  // Uninitialized memory that never moves. OutOfRange above `Limits::max_allocation_bytes`;
  // ResourceExhausted when there is no room.
  absl::StatusOr<Buffer> Allocate(uint64_t size_bytes, const AllocateOptions& options = {}) const;

  // Makes the caller's writable host memory, at any alignment, a `Memory::kHost` buffer without a
  // copy. It must stay valid until `options.release` is called. Needs `Capabilities::host_import`.
  absl::StatusOr<Buffer> Import(std::span<std::byte> memory, ImportOptions options = {}) const;

  // Likewise makes device memory that a vendor's library allocated on the selected physical device
  // a `Memory::kDevice` buffer. InvalidArgument if the vendor says that it is no such memory. Needs
  // `Capabilities::device_import`.
  absl::StatusOr<Buffer> ImportNative(const NativeBuffer& memory, ImportOptions options = {}) const;

  // Gives the vendor back all reserved memory that nothing uses.
  void Trim() const;

  // Loads the best variant that the file has for each physical device, and keeps no reference to
  // `bytes`. InvalidArgument if the file is damaged or has no such variant; Unimplemented if the
  // code needs a feature that the device lacks.
  absl::StatusOr<Executable> LoadExecutable(std::span<const std::byte> bytes) const;

  // ResourceExhausted if `options.exclusive` finds no free hardware queue. One always stays shared.
  absl::StatusOr<Queue> CreateQueue(const QueueOptions& options = {}) const;

  Recorder Record(const RecordOptions& options = {}) const;

  // Refuses new work, blocks until all that can run has ended, and then fails with Cancelled what
  // waits for a signal that nobody has submitted. The functions of `Call`s that were submitted
  // before may go on using the device. Inside a callback, closing goes on without blocking.
  //
  // Gives DataLoss if the device was lost, or else the first failure of its work that no call has
  // returned yet. Buffers keep their memory until released. Closing again does no harm.
  absl::Status Close() const;

 private:
  friend struct internal::Access;

  std::shared_ptr<internal::DeviceState> state_;
};

}  // namespace halyard

#endif  // HALYARD_DEVICE_H_
