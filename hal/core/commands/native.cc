// The part of `Recording` for `Recorder::Native`.

#include "halyard/native.h"

#include <memory>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/native_scope.h"
#include "hal/core/commands/recording.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

class RecordedFunction final : public driver::NativeFunction {
 public:
  RecordedFunction(Recording::NativeFunction function, bool can_be_captured)
      : function_(std::move(function)), can_be_captured_(can_be_captured) {}

  const KernelInfo& info() const override { return info_; }
  bool can_be_captured() const override { return can_be_captured_; }

  absl::Status Call(void* stream, const driver::Command& command, const driver::CommandList& list,
                    const driver::Bindings& bindings) const override {
    absl::InlinedVector<NativeBuffer, 8> buffers;
    const auto& dispatch = std::get<driver::DispatchCommand>(command.action);
    for (const auto& operand : dispatch.descriptors.Of(list.descriptors)) {
      const auto [buffer, address, size_bytes] = bindings.Resolve(operand);
      buffers.push_back(buffer != nullptr ? buffer->Export(address, size_bytes) : NativeBuffer());
    }
    const NativeScope scope;
    const absl::Status status = function_({stream, {buffers.data(), buffers.size()}});
    // From a driver, DataLoss would mean that the device is lost.
    return absl::IsDataLoss(status) ? absl::InternalError(status.message()) : status;
  }

 private:
  const Recording::NativeFunction function_;
  const bool can_be_captured_;
  const KernelInfo info_ = {.name = "Native"};
};

}  // namespace

absl::Status Recording::Native(absl::Span<const Ref> refs, NativeFunction function,
                               const NativeOptions& options) {
  if (!function) return Invalid("the function is null");
  if (in_group()) return Invalid("it cannot be in a concurrent group");
  const auto first = static_cast<uint32_t>(list_.descriptors.size());
  bool names_slots = false;
  for (size_t i = 0; i < refs.size(); ++i) {
    BufferOperand operand;
    HALYARD_RETURN_IF_ERROR(
        Within(CheckOperand(refs[i], {.nullable = true}, operand), "reference ", i));
    NoteAccess(refs[i], operand, AccessMode::kMayWrite);
    names_slots |= operand.ref.kind() == reference::Kind::kSlot;
    list_.descriptors.push_back(operand);
  }
  const auto kept =
      std::make_shared<RecordedFunction>(std::move(function), options.capturable && !names_slots);
  Keep(kept);
  needs_host_ |= !device_.calls_native_functions();
  Append(driver::DispatchCommand{.kernel = kept.get(),
                                 .arguments = {static_cast<uint32_t>(list_.arguments.size())},
                                 .descriptors = {first, static_cast<uint32_t>(refs.size())},
                                 .is_native = true});
  return absl::OkStatus();
}

}  // namespace halyard::internal
