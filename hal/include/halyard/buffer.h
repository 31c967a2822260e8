// Ranges of memory that a device can use.

#ifndef HALYARD_BUFFER_H_
#define HALYARD_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "halyard/affinity.h"
#include "halyard/fwd.h"
#include "halyard/native.h"

namespace halyard {

// As a size: all that follows the offset.
inline constexpr uint64_t kToEnd = ~uint64_t{0};

enum class Memory : uint8_t {
  kDevice,  // Fastest for kernels. The host reaches it with `Upload` and `Download`.
  kHost,    // Pinned, always mapped, and coherent at signals and waits.
};

struct AllocateOptions {
  Memory memory = Memory::kDevice;
  // `Queue::Allocate` always uses the queue's physical device, which must be in the set.
  QueueAffinity affinity = kAnyAffinity;
  std::string label = {};
};

struct ImportOptions {
  // Called once, on any thread, when no handle and no work uses the memory any more; never called
  // if the import fails. It may release handles, but must not wait for the device.
  absl::AnyInvocable<void()> release = nullptr;
  QueueAffinity affinity = kAnyAffinity;
  std::string label = {};
  // The memory must not change. Every command that would write it is refused, and so is passing it
  // to a kernel's parameter that is `Mutability::kMutable`.
  bool read_only = false;
};

// A range of some storage, which it keeps alive. A default-constructed buffer is empty.
class Buffer {
 public:
  Buffer() = default;

  uint64_t size_bytes() const { return size_bytes_; }
  // Where this range starts in the storage that was allocated, imported or looked up.
  uint64_t offset_bytes() const { return offset_bytes_; }
  Memory memory() const;
  // The one physical device that it belongs to.
  QueueAffinity affinity() const;
  // That of its storage; a global's is its name.
  const std::string& label() const;
  // Whether it was imported with `ImportOptions::read_only`.
  bool read_only() const;
  // The largest power of two that the address of the first byte is certain to be a multiple of.
  uint64_t alignment_bytes() const;

  // The address by which kernels reach the first byte. A queue-ordered allocation has one only
  // from when its `Allocate` is issued until its `Free` is; otherwise this is 0.
  uint64_t address() const;
  // The host's pointer to the first byte of `Memory::kHost`; null for `Memory::kDevice`, and
  // whenever `address()` is 0.
  std::byte* data() const;
  // The range as a vendor's library takes it; all 0 whenever `address()` is. It is good while a
  // handle keeps the storage alive, and until any `Queue::Free`.
  NativeBuffer native() const;

  // A view of part of this range. OutOfRange if it does not fit. Commands accept the result as it
  // is, and report its error as theirs.
  absl::StatusOr<Buffer> Slice(uint64_t offset_bytes, uint64_t size_bytes = kToEnd) const;

  // Blocks until all work that was submitted before, on any queue, and that may write this range
  // has ended. It takes time in proportion to the unfinished work of the process.
  //
  // Gives the error of such work if it failed and no wait or submission has returned that error
  // yet. FailedPrecondition if the work waits for a signal that nobody has submitted, or for the
  // `Call` that the caller is in; DeadlineExceeded after the timeout.
  absl::Status WaitForWrites(absl::Duration timeout = absl::InfiniteDuration()) const;

 private:
  friend struct internal::Access;

  std::shared_ptr<internal::Storage> state_;
  uint64_t offset_bytes_ = 0;
  uint64_t size_bytes_ = 0;
};

}  // namespace halyard

#endif  // HALYARD_BUFFER_H_
