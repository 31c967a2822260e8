// Work that is recorded once and executed as one operation.

#ifndef HALYARD_COMMAND_BUFFER_H_
#define HALYARD_COMMAND_BUFFER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "halyard/affinity.h"
#include "halyard/executable.h"
#include "halyard/fwd.h"
#include "halyard/launch.h"
#include "halyard/native.h"
#include "halyard/ref.h"
#include "halyard/scalar.h"

namespace halyard {

// Immutable commands for `Queue::Execute`. It keeps alive all that it names, and may be in flight
// many times, on any queues of its physical device, with different binding tables.
class CommandBuffer {
 public:
  CommandBuffer() = default;

  // How many entries a binding table needs: one more than the highest slot named.
  uint32_t slot_count() const;
  const std::string& label() const;

 private:
  friend struct internal::Access;

  std::shared_ptr<internal::CommandBufferState> state_;
};

struct RecordOptions {
  // Skips compiling the commands into the vendor's replayable form. The result can be executed
  // once; a second time is FailedPrecondition.
  bool one_shot = false;
  QueueAffinity affinity = kAnyAffinity;
  std::string label = {};
  // Keeps a barrier between commands only where the memory that they name conflicts. The results
  // are those of running in order, whatever is bound to the slots, provided that each kernel is
  // given all that it uses as an argument or in `Launch::uses`.
  bool infer_barriers = false;
  // On a device of `DeviceKind::kCpu`, the most workers that run each dispatch, or 0 for all.
  uint32_t max_threads = 0;
};

// Builds one command buffer. It belongs to one thread at a time, and keeps the first error for
// `Finish`. Commands mean what the `Queue` operations of the same names do, and may also name
// slots. Each sees the results of those before it.
class Recorder {
 public:
  Recorder(Recorder&&) noexcept = default;
  Recorder& operator=(Recorder&&) noexcept = default;

  void Fill(const Ref& to, Scalar pattern);
  void Copy(const Ref& to, const Ref& from);
  void Dispatch(const Kernel& kernel, const Launch& launch, const ArgumentList& arguments = {});
  void Timestamp(const Ref& to);

  // As `Queue::Native`, but `function` is called for each execution, perhaps for several at once,
  // and lasts as long as the command buffer. It cannot be in a concurrent group.
  void Native(absl::Span<const Ref> refs,
              absl::AnyInvocable<absl::Status(const NativeWork&) const> function,
              const NativeOptions& options = {});

  // The commands between these two may run in any order or together, so none may write what
  // another of them uses. Groups do not nest.
  void BeginConcurrent();
  void EndConcurrent();

  // Gives the commands, or the first error with the position of its command. Either way the
  // recorder is spent.
  absl::StatusOr<CommandBuffer> Finish();

 private:
  friend class Device;

  Recorder() = default;

  template <typename Command, typename Step>
  void Append(const Command& command, Step step);

  std::shared_ptr<internal::CommandBufferState> state_;
  absl::Status status_;
  uint64_t position_ = 0;
};

}  // namespace halyard

#endif  // HALYARD_COMMAND_BUFFER_H_
