// Streams of asynchronous work.

#ifndef HALYARD_QUEUE_H_
#define HALYARD_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "halyard/affinity.h"
#include "halyard/buffer.h"
#include "halyard/command_buffer.h"
#include "halyard/executable.h"
#include "halyard/fwd.h"
#include "halyard/launch.h"
#include "halyard/native.h"
#include "halyard/ref.h"
#include "halyard/scalar.h"
#include "halyard/semaphore.h"

namespace halyard {

// What an operation waits for, besides those before it on its queue, and what it signals when done.
// A wait may be submitted before its signal, but not ahead of it on the same queue.
struct Order {
  absl::InlinedVector<Point, 2> wait = {};
  absl::InlinedVector<Point, 2> signal = {};
};

// A cheap logical stream whose operations run one after another. Waiting for a semaphore never
// stops another queue. Work keeps alive all that it names. Fills, dispatches and timestamps take
// only memory that the queue's physical device can reach (`Device::peers`).
//
// Unless stated, an operation returns without blocking. Misuse (InvalidArgument, OutOfRange,
// FailedPrecondition) is refused and changes nothing. Work that fails later fails its signals and
// the queue, for good: each further operation returns that error and fails its own signals with it.
class Queue {
 public:
  Queue() = default;

  // The one physical device that it belongs to.
  QueueAffinity affinity() const;
  const std::string& label() const;

  // Repeats a pattern of 1, 2, 4 or 8 bytes. The address and size of `to` must be multiples of it.
  absl::Status Fill(const Ref& to, Scalar pattern, const Order& order = {}) const;

  // Copies all of `from` to the start of `to`, which must be as large. They must not overlap.
  // Either may be of any device and driver: what this one cannot reach goes through the host.
  absl::Status Copy(const Ref& to, const Ref& from, const Order& order = {}) const;

  // Arguments come in the kernel's own order. They are checked against its `ParameterInfo`.
  absl::Status Dispatch(const Kernel& kernel, const Launch& launch,
                        const ArgumentList& arguments = {}, const Order& order = {}) const;

  // Writes the device's clock as a `uint64_t` to the 8-aligned start of `to`, once the work before
  // it is done. A tick is `DeviceInfo::timestamp_period_ns`. Needs `Capabilities::timestamps`.
  // The value wraps only at 2^64: where a device's counter is narrower, the driver widens it.
  absl::Status Timestamp(const Ref& to, const Order& order = {}) const;

  // Runs `commands` with `bindings[i]` as slot i. A binding is a buffer or null, never a slot.
  absl::Status Execute(const CommandBuffer& commands, absl::Span<const Ref> bindings = {},
                       const Order& order = {}) const;

  // Does nothing but wait and signal.
  absl::Status Barrier(const Order& order) const;

  // Copies all of `from` to the start of `to`. `from` is free again on return. A large upload
  // blocks while it streams. Behind a wait with no signal yet, or a `Call`, it is copied instead.
  absl::Status Upload(const Ref& to, std::span<const std::byte> from,
                      const Order& order = {}) const;

  // Fills `to` from the start of `from`. Blocks until that is done or has failed, and never touches
  // `to` afterwards.
  absl::Status Download(std::span<std::byte> to, const Ref& from, const Order& order = {}) const;

  // As `Download`, but returns at once. `to` must stay valid, and is not to be read or written,
  // until the operation has ended: until one of its signals or of a later operation's is reached,
  // or `Finish` has returned other than by its timeout. A failed semaphore does not show that,
  // since other work may have failed it. `owner` is kept until the operation has ended.
  absl::Status DownloadAsync(std::span<std::byte> to, const Ref& from, const Order& order = {},
                             std::shared_ptr<const void> owner = nullptr) const;

  // `Read` fills all of `to` from a file, and `Write` stores all of `from` in one. The descriptor
  // is duplicated, and its position is neither used nor moved. InvalidArgument for a pipe,
  // O_DIRECT, or a descriptor that is not open for the purpose. When its turn comes, the work fails
  // with OutOfRange if the file is too short, and with ResourceExhausted if the disk is full.
  absl::Status Read(const Ref& to, int file_descriptor, uint64_t file_offset_bytes,
                    const Order& order = {}) const;
  absl::Status Write(int file_descriptor, uint64_t file_offset_bytes, const Ref& from,
                     const Order& order = {}) const;

  // Runs `function` on a worker thread; its error fails the queue. It must not throw, nor wait for
  // later work of its own queue.
  absl::Status Call(absl::AnyInvocable<absl::Status()> function, const Order& order = {}) const;

  // Lets `function` put work of its own, on the memory of `refs`, into the vendor's stream at this
  // point of the queue. It runs when the operation is issued, on whichever thread does that, and
  // must not throw, block, or use any of Halyard's handles. Its error fails the queue once what it
  // has enqueued has ended. Given no stream, it runs as a `Call` and does all its work by itself.
  absl::Status Native(absl::Span<const Ref> refs,
                      absl::AnyInvocable<absl::Status(const NativeWork&)> function,
                      const Order& order = {}) const;

  // Gives a buffer that has memory from this point of the queue until its `Free`, or until the last
  // reference is dropped. When memory is short it waits, in the queue, for frees already issued.
  // Otherwise it is ResourceExhausted: from this call if nothing held it, else as a failed queue.
  absl::StatusOr<Buffer> Allocate(uint64_t size_bytes, const Order& order = {},
                                  const AllocateOptions& options = {}) const;

  // Ends a whole buffer from `Allocate`, on any queue of its physical device. Later use of it, and
  // a second `Free`, are FailedPrecondition.
  absl::Status Free(const Buffer& buffer, const Order& order = {}) const;

  // Blocks until all that was submitted before has ended, and gives the queue's error, if any, or
  // DeadlineExceeded.
  absl::Status Finish(absl::Duration timeout = absl::InfiniteDuration()) const;

 private:
  friend struct internal::Access;
  friend class Device;

  std::shared_ptr<internal::LogicalQueue> state_;
  std::shared_ptr<internal::DeviceState> device_;  // Counts as a handle of the device.
};

}  // namespace halyard

#endif  // HALYARD_QUEUE_H_
