#include "halyard/command_buffer.h"

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/commands/command_buffer_state.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

absl::Status Compile(CommandBufferState& state) {
  const driver::CommandList& list = state.recording.list();
  if (state.recording.needs_host()) state.segments = Split(list, IsIndirect);
  if (state.one_shot || list.commands.empty()) return absl::OkStatus();
  driver::Device& vendor = state.device->vendor();
  if (state.segments.empty()) {
    HALYARD_ASSIGN_OR_RETURN(state.compiled, vendor.Compile(list));
  }
  for (Segment& segment : state.segments) {
    if (segment.needs_host) continue;
    HALYARD_ASSIGN_OR_RETURN(segment.compiled, vendor.Compile(segment.list));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

using internal::Recording;

uint32_t CommandBuffer::slot_count() const {
  return state_ ? state_->recording.slots().table_size() : 0;
}

template <typename Step>
void Recorder::Append(const char* name, Step step) {
  if (!state_ || !status_.ok()) return;
  if (const absl::Status status = step(state_->recording); !status.ok()) {
    status_ = internal::Within(status, "command ", position_, " (", name, ")");
  }
  ++position_;
}

void Recorder::Fill(const Ref& to, Scalar pattern) {
  Append("Fill", [&](Recording& recording) { return recording.Fill(to, pattern); });
}

void Recorder::Copy(const Ref& to, const Ref& from) {
  Append("Copy", [&](Recording& recording) { return recording.Copy(to, from); });
}

void Recorder::Dispatch(const Kernel& kernel, const Launch& launch,
                        absl::Span<const Argument> arguments) {
  Append("Dispatch",
         [&](Recording& recording) { return recording.Dispatch(kernel, launch, arguments); });
}

void Recorder::Timestamp(const Ref& to) {
  Append("Timestamp", [&](Recording& recording) { return recording.Timestamp(to); });
}

void Recorder::BeginConcurrent() {
  Append("BeginConcurrent", [](Recording& recording) { return recording.BeginConcurrent(); });
}

void Recorder::EndConcurrent() {
  Append("EndConcurrent", [](Recording& recording) { return recording.EndConcurrent(); });
}

absl::StatusOr<CommandBuffer> Recorder::Finish() {
  std::shared_ptr<internal::CommandBufferState> state = std::move(state_);
  HALYARD_RETURN_IF_ERROR(status_);
  if (!state) return absl::FailedPreconditionError("the recorder has been finished or moved from");
  if (state->recording.in_group()) return internal::Invalid("BeginConcurrent has no EndConcurrent");
  HALYARD_RETURN_IF_ERROR(state->device->status());
  HALYARD_RETURN_IF_ERROR(internal::Compile(*state));
  return internal::Access::Wrap<CommandBuffer>(std::move(state));
}

}  // namespace halyard
