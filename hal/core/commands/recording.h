// Checks each command once, and stores its action, its barrier and its accesses. Drivers, layers
// and passes all read that form. A `Recorder` and a queue's single operations both go through here.

#ifndef HAL_CORE_COMMANDS_RECORDING_H_
#define HAL_CORE_COMMANDS_RECORDING_H_

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "hal/core/base/recent_set.h"
#include "hal/core/commands/inference.h"
#include "hal/core/commands/memory_access.h"
#include "hal/core/commands/slots.h"
#include "hal/core/commands/spare_list.h"
#include "hal/core/device/physical_device.h"
#include "halyard/driver/commands.h"
#include "halyard/executable.h"
#include "halyard/launch.h"
#include "halyard/ref.h"

namespace halyard::internal {

struct KernelInstance;

// After an error it is good for nothing but `Clear`.
class Recording {
 public:
  // `room` is empty, and only lends its capacity.
  Recording(const PhysicalDevice& device, bool allows_slots, RecordingArrays room = {})
      : device_(device),
        allows_slots_(allows_slots),
        list_(std::move(room.list)),
        accesses_(std::move(room.accesses)) {}

  // Comes before the first command.
  void InferBarriers() { inference_ = std::make_unique<BarrierInference>(); }

  absl::Status Fill(const Ref& to, Scalar pattern);
  absl::Status Copy(const Ref& to, const Ref& from);
  absl::Status Dispatch(const Kernel& kernel, const Launch& launch,
                        absl::Span<const Argument> arguments);
  absl::Status Timestamp(const Ref& to);
  absl::Status BeginConcurrent();
  absl::Status EndConcurrent();
  // Checks and keeps alive memory that the work uses by other means than a command's operands.
  absl::Status Declare(const Ref& ref, const Use& use, AccessMode mode);
  // Follows the last command of a command buffer.
  absl::Status Finish();

  bool in_group() const { return group_ != Group::kNone; }
  // Whether it has an indirect dispatch that the device cannot do by itself.
  bool needs_host() const { return needs_host_; }
  const driver::CommandList& list() const { return list_; }
  const Slots& slots() const { return slots_; }
  // In the order of the commands. None is empty.
  std::span<const MemoryAccess> accesses() const { return accesses_; }
  const BarrierInference* inference() const { return inference_.get(); }

  // Lets go of the storage behind slots, once a `BindingTable` has taken it over.
  void ForgetSlots() { slots_.Clear(); }
  // Lets go of everything but its capacity.
  void Clear();
  // Clears it, and gives up the capacity too.
  RecordingArrays TakeRoom() {
    Clear();
    return {std::move(list_), std::move(accesses_)};
  }

 private:
  using BufferOperand = driver::Operand<reference::BufferRef>;

  enum class Group : uint8_t { kNone, kEmpty, kStarted };

  // Checks `ref` for a use, keeps it alive, and gives the driver's form of it.
  absl::Status Name(const Ref& ref, const Use& use, BufferOperand& operand);
  absl::Status NameSlot(uint32_t table_index, const Buffer& range, const Use& use,
                        BufferOperand& operand);

  // Notes an access to the first `size_bytes` of `ref`, which `Name` gave as `operand`.
  void NoteAccess(const Ref& ref, const BufferOperand& operand, AccessMode mode,
                  uint64_t size_bytes = kToEnd);
  // Refuses a copy whose sides overlap, or leaves that to each execution if it takes the bindings.
  absl::Status CheckCopy(const Ref& to, const Ref& from, const driver::CopyCommand& command);

  template <typename Fixed>
  absl::Status NameFixed(const Ref& ref, bool writes, driver::Operand<Fixed>& operand) {
    BufferOperand whole;
    absl::Status status = Name(ref,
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
                              absl::Span<const Argument> arguments);
  absl::Status PackArguments(const KernelInstance& kernel, absl::Span<const Argument> arguments,
                             driver::DispatchCommand& command);
  // Packs a value, or a buffer with a fixed address, that passes every check. False for any other
  // argument, which is left to `PackOtherArgument`.
  bool PackUsualArgument(const ParameterInfo& parameter, const Argument& argument,
                         std::byte* block);
  // Packs arguments until one is not usual, and gives their number.
  size_t PackUsualArguments(const ParameterInfo* parameters, absl::Span<const Argument> arguments,
                            std::byte* block);
  absl::Status PackOtherArguments(std::span<const ParameterInfo> parameters,
                                  absl::Span<const Argument> arguments, size_t first,
                                  driver::DispatchCommand& command);
  absl::Status PackOtherArgument(const ParameterInfo& parameter, const Argument& argument,
                                 uint32_t block_offset);

  // Keeps an object alive. Only recent repeats are noticed, so one may be kept twice.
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
