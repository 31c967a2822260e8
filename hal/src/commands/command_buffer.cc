#include "halyard/command_buffer.h"

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/commands/command_buffer_state.h"
#include "hal/src/layers/stack.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {

absl::Status CommandBufferState::Finish() {
  if (recording.in_group()) return Invalid("BeginConcurrent has no EndConcurrent");
  HALYARD_RETURN_IF_ERROR(device->status());
  const driver::CommandList& list = recording.list();
  if (recording.needs_host()) segments = Split(list, IsIndirect);
  if (one_shot || list.commands.empty()) return absl::OkStatus();
  if (segments.empty()) {
    HALYARD_ASSIGN_OR_RETURN(compiled, device->vendor().Compile(list));
  }
  for (Segment& segment : segments) {
    if (segment.needs_host) continue;
    HALYARD_ASSIGN_OR_RETURN(segment.compiled, device->vendor().Compile(segment.list));
  }
  return absl::OkStatus();
}

}  // namespace internal

using internal::Recording;
namespace call = internal::call;

uint32_t CommandBuffer::slot_count() const {
  return state_ ? state_->recording.slots().table_size() : 0;
}

const std::string& CommandBuffer::label() const {
  return state_ ? state_->label : internal::EmptyInfo<std::string>();
}

template <typename Command, typename Step>
void Recorder::Append(const char* name, const Command& command, Step step) {
  if (!state_ || !status_.ok()) return;
  // `Finish` refuses a recorder from before a fork.
  if (state_->stamp.inherited()) return;
  const absl::Status status = state_->layers ? state_->layers->Run(call::Record{*state_, command})
                                             : step(state_->recording);
  if (!status.ok()) status_ = internal::Within(status, "command ", position_, " (", name, ")");
  ++position_;
}

void Recorder::Fill(const Ref& to, Scalar pattern) {
  Append("Fill", call::Fill{to, pattern},
         [&](Recording& recording) { return recording.Fill(to, pattern); });
}

void Recorder::Copy(const Ref& to, const Ref& from) {
  Append("Copy", call::Copy{to, from},
         [&](Recording& recording) { return recording.Copy(to, from); });
}

void Recorder::Dispatch(const Kernel& kernel, const Launch& launch,
                        absl::Span<const Argument> arguments) {
  Append("Dispatch", call::Dispatch{kernel, launch, arguments},
         [&](Recording& recording) { return recording.Dispatch(kernel, launch, arguments); });
}

void Recorder::Timestamp(const Ref& to) {
  Append("Timestamp", call::Timestamp{to},
         [&](Recording& recording) { return recording.Timestamp(to); });
}

void Recorder::BeginConcurrent() {
  Append("BeginConcurrent", call::BeginConcurrent(),
         [](Recording& recording) { return recording.BeginConcurrent(); });
}

void Recorder::EndConcurrent() {
  Append("EndConcurrent", call::EndConcurrent(),
         [](Recording& recording) { return recording.EndConcurrent(); });
}

absl::StatusOr<CommandBuffer> Recorder::Finish() {
  std::shared_ptr<internal::CommandBufferState> state = std::move(state_);
  if (!state) {
    HALYARD_RETURN_IF_ERROR(status_);
    return absl::FailedPreconditionError("the recorder has been finished or moved from");
  }
  absl::Status status = state->stamp.Check("the recorder");
  status.Update(status_);
  if (status.ok()) {
    status = state->layers ? state->layers->Run(call::FinishRecording{*state}) : state->Finish();
  }
  HALYARD_RETURN_IF_ERROR(internal::WithLabel(status, "command buffer", state->label));
  return internal::Access::Wrap<CommandBuffer>(std::move(state));
}

}  // namespace halyard
