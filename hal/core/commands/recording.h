// Checks each command once, and stores its action, its barrier and its accesses. Drivers, layers
// and passes all read that form. A `Recorder` and a queue's single operations both go through here.

#ifndef HAL_CORE_COMMANDS_RECORDING_H_
#define HAL_CORE_COMMANDS_RECORDING_H_

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "hal/core/base/recent_set.h"
#include "hal/core/commands/inference.h"
#include "hal/core/commands/memory_access.h"
#include "hal/core/commands/slots.h"
#include "hal/core/commands/spare_list.h"
#include "hal/core/device/physical_device.h"
#include "halyard/driver/commands.h"
#include "halyard/executable.h"
#include "halyard/launch.h"
#include "halyard/native.h"
#include "halyard/ref.h"

namespace halyard::internal {

struct KernelInstance;

// After any method has returned an error, only `Clear` may be called.
class Recording {
 public:
  using NativeFunction = absl::AnyInvocable<absl::Status(const NativeWork&) const>;

  // `arrays` are empty, and are passed in to reuse their capacity.
  Recording(const PhysicalDevice& device, bool allows_slots, RecordingArrays arrays = {})
      : device_(device),
        allows_slots_(allows_slots),
        list_(std::move(arrays.list)),
        accesses_(std::move(arrays.accesses)) {}

  // Turns on barrier inference. It must be called before the first command.
  void InferBarriers() { inference_ = std::make_unique<BarrierInference>(); }

  // Sets `RecordOptions::max_threads` for the dispatches that follow.
  void LimitThreads(uint32_t count) { max_threads_ = count; }

  absl::Status Fill(const Ref& to, Scalar pattern);
  absl::Status Copy(const Ref& to, const Ref& from);
  absl::Status Dispatch(const Kernel& kernel, const Launch& launch, const ArgumentList& arguments);
  absl::Status Timestamp(const Ref& to);
  absl::Status Native(absl::Span<const Ref> refs, NativeFunction function,
                      const NativeOptions& options);
  absl::Status BeginConcurrent();
  absl::Status EndConcurrent();
  // Checks and keeps alive memory that the work uses by other means than a command's operands.
  absl::Status Declare(const Ref& ref, const Use& use, AccessMode mode);
  // Ends the recording of a command buffer.
  absl::Status Finish();

  bool in_group() const { return group_ != Group::kNone; }
  // Whether a command is an indirect dispatch or a native function that the device leaves to the
  // host.
  bool needs_host() const { return needs_host_; }
  const driver::CommandList& list() const { return list_; }
  const Slots& slots() const { return slots_; }
  // Returns the accesses in the order of their commands. None has zero size.
  std::span<const MemoryAccess> accesses() const { return accesses_; }
  const BarrierInference* inference() const { return inference_.get(); }
  uint32_t max_threads() const { return max_threads_; }

  // Drops the storage behind slots, once a `BindingTable` has taken it over.
  void ForgetSlots() { slots_.Clear(); }
  // Drops all commands and references. The arrays keep their capacity.
  void Clear();
  // Clears the recording, and returns its arrays for reuse.
  RecordingArrays TakeArrays() {
    Clear();
    return {std::move(list_), std::move(accesses_)};
  }

 private:
  using BufferOperand = driver::Operand<reference::BufferRef>;

  enum class Group : uint8_t { kNone, kEmpty, kStarted };

  // Checks `ref` for `use`, keeps it alive, and sets `operand` to the driver's form of it.
  absl::Status CheckOperand(const Ref& ref, const Use& use, BufferOperand& operand);
  absl::Status CheckSlotOperand(uint32_t table_index, const Buffer& range, const Use& use,
                                BufferOperand& operand);

  // Records an access to the first `size_bytes` of `ref`, whose checked form is `operand`.
  void NoteAccess(const Ref& ref, const BufferOperand& operand, AccessMode mode,
                  uint64_t size_bytes = kToEnd);
  // Refuses a copy whose sides overlap. If that depends on the bindings, each execution checks it.
  absl::Status CheckCopy(const Ref& to, const Ref& from, const driver::CopyCommand& command);

  template <typename Fixed>
  absl::Status CheckFixedOperand(const Ref& ref, bool writes, driver::Operand<Fixed>& operand) {
    BufferOperand whole;
    absl::Status status = CheckOperand(ref,
                                       {.writes = writes,
                                        .kernel_writes = writes,
                                        .alignment = Fixed::kAlignment,
                                        .min_bytes = Fixed::kLength},
                                       whole);
    if (status.ok()) {
      NoteAccess(ref, whole, writes ? AccessMode::kWrite : AccessMode::kRead, Fixed::kLength);
    }
    operand = {Fixed::From(whole.ref), whole.buffer};
    return status;
  }

  absl::Status RecordDispatch(const KernelInstance& kernel, const Launch& launch,
                              const ArgumentList& arguments);
  absl::Status PackArguments(const KernelInstance& kernel, const ArgumentList& arguments,
                             driver::DispatchCommand& command);
  // The fast path for one argument: packs a value, or a buffer with a fixed address, that passes
  // every check. Returns false for any other argument, which is left to `PackOtherArgument`.
  bool PackSimpleArgument(const ParameterInfo& parameter, const ArgumentView& argument,
                          std::byte* block);
  // Packs arguments until one needs the slow path, and returns the number packed.
  size_t PackSimpleArguments(std::span<const ParameterInfo> parameters, ArgumentList arguments,
                             std::byte* block);
  absl::Status PackOtherArguments(std::span<const ParameterInfo> parameters,
                                  const ArgumentList& arguments, size_t first,
                                  driver::DispatchCommand& command);
  absl::Status PackOtherArgument(const ParameterInfo& parameter, const ArgumentView& argument,
                                 uint32_t block_offset);
  // Packs the references of a struct whose `size_bytes` lie at this offset of the list's arguments.
  absl::Status PackInnerRefs(std::span<const InnerRef> refs, uint32_t offset_bytes,
                             uint32_t size_bytes);
  // Stores the address of `operand` at this offset of the list's arguments, or a patch for it.
  void PackAddress(const BufferOperand& operand, uint32_t offset_bytes);

  // Keeps `object` alive. Only recent repeats are detected, so it may be stored twice.
  template <typename T>
  void Retain(const std::shared_ptr<T>& object) {
    if (recent_.Insert(object.get(), reinterpret_cast<uintptr_t>(object.get()))) Keep(object);
  }

  template <typename T>
  [[gnu::noinline]] void Keep(const std::shared_ptr<T>& object) {
    retained_.push_back(object);
  }

  template <typename Action>
  void Append(const Action& action) {
    list_.commands.push_back({action});
    CompleteLast();
  }

  void CompleteLast() {
    list_.commands.back().barrier = list_.commands.size() > 1 && group_ != Group::kStarted;
    list_.slot_count = static_cast<uint32_t>(slots_.all().size());
    if (group_ == Group::kEmpty) group_ = Group::kStarted;
    if (inference_) InferLastBarrier();
  }
  void InferLastBarrier();

  const PhysicalDevice& device_;
  const bool allows_slots_;
  Group group_ = Group::kNone;
  bool needs_host_ = false;
  driver::CommandList list_;
  std::vector<MemoryAccess> accesses_;
  uint32_t max_threads_ = 0;
  std::unique_ptr<BarrierInference> inference_;
  size_t inferred_accesses_ = 0;  // How many of the accesses `inference_` has been given.
  Slots slots_;
  std::vector<std::shared_ptr<const void>> retained_;
  RecentSet<const void*> recent_;
};

// Checks that `ref` is a buffer whose place, size and alignment suit `use` on `device`.
absl::Status CheckBuffer(const PhysicalDevice& device, const Ref& ref, const Use& use);

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_RECORDING_H_
