#include "halyard/command_buffer.h"

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/commands/command_buffer_state.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {

void PreparedList::BuildAhead(const driver::Bindings& bindings) const {
  if (compiled) compiled->BuildAhead(bindings);
  for (const Segment& segment : segments) {
    if (segment.compiled) segment.compiled->BuildAhead(bindings);
  }
}

CommandBufferState::CommandBufferState(std::shared_ptr<PhysicalDevice> owner,
                                       const RecordOptions& options,
                                       const std::shared_ptr<SpareList>& spare)
    : device(std::move(owner)),
      one_shot(options.one_shot),
      spare_list(one_shot ? spare : nullptr),
      recording(*device, /*allows_slots=*/true, one_shot ? spare->Take() : RecordingArrays()),
      label(options.label) {
  if (options.infer_barriers) recording.InferBarriers();
  recording.LimitThreads(options.max_threads);
}

CommandBufferState::~CommandBufferState() {
  if (one_shot) spare_list->Give(recording.TakeArrays());
}

absl::Status CommandBufferState::Finish() {
  HALYARD_RETURN_IF_ERROR(recording.Finish());
  HALYARD_RETURN_IF_ERROR(device->status());
  HALYARD_ASSIGN_OR_RETURN(prepared, Prepare(recording.list()));
  return absl::OkStatus();
}

absl::StatusOr<const PreparedList*> CommandBufferState::ListFor(const BindingTable& bindings,
                                                                AccessSet& scratch) {
  const BarrierInference* inference = recording.inference();
  if (inference == nullptr || !inference->AreAliased(bindings, scratch)) return &prepared;
  driver::MutexLock lock(mutex_);
  if (!ordered_) {
    ordered_list_ = inference->WithAllBarriers(recording.list());
    HALYARD_ASSIGN_OR_RETURN(ordered_, Prepare(ordered_list_));
  }
  return &*ordered_;
}

absl::StatusOr<PreparedList> CommandBufferState::Prepare(const driver::CommandList& list) const {
  PreparedList result = {&list};
  if (recording.needs_host()) {
    result.segments =
        Split(list, [this](const driver::Command& command) { return NeedsHost(command, *device); });
  }
  if (one_shot || list.commands.empty()) return result;
  if (result.segments.empty()) {
    HALYARD_ASSIGN_OR_RETURN(result.compiled, device->vendor().Compile(list));
  }
  for (Segment& segment : result.segments) {
    if (segment.needs_host) continue;
    HALYARD_ASSIGN_OR_RETURN(segment.compiled, device->vendor().Compile(segment.list));
  }
  return result;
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
void Recorder::Append(const Command& command, Step step) {
  if (!state_ || !status_.ok()) return;
  // `Finish` refuses a recorder from before a fork.
  if (state_->stamp.inherited()) return;
  const auto record = [&] { return step(state_->recording); };
  const absl::Status status =
      state_->layers ? state_->layers->Run(call::Record{*state_, command}, record) : record();
  if (!status.ok()) {
    status_ = internal::Within(status, "command ", position_, " (", Command::kName, ")");
  }
  ++position_;
}

void Recorder::Fill(const Ref& to, Scalar pattern) {
  Append(call::Fill{to, pattern},
         [&](Recording& recording) { return recording.Fill(to, pattern); });
}

void Recorder::Copy(const Ref& to, const Ref& from) {
  Append(call::Copy{to, from}, [&](Recording& recording) { return recording.Copy(to, from); });
}

void Recorder::Dispatch(const Kernel& kernel, const Launch& launch, const ArgumentList& arguments) {
  Append(call::Dispatch{kernel, launch, arguments},
         [&](Recording& recording) { return recording.Dispatch(kernel, launch, arguments); });
}

void Recorder::Timestamp(const Ref& to) {
  Append(call::Timestamp{to}, [&](Recording& recording) { return recording.Timestamp(to); });
}

void Recorder::Native(absl::Span<const Ref> refs, Recording::NativeFunction function,
                      const NativeOptions& options) {
  Append(call::Native(), [&](Recording& recording) {
    return recording.Native(refs, std::move(function), options);
  });
}

void Recorder::BeginConcurrent() {
  Append(call::BeginConcurrent(), [](Recording& recording) { return recording.BeginConcurrent(); });
}

void Recorder::EndConcurrent() {
  Append(call::EndConcurrent(), [](Recording& recording) { return recording.EndConcurrent(); });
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
    status =
        Intercept(state->layers, call::FinishRecording{*state}, [&] { return state->Finish(); });
  }
  HALYARD_RETURN_IF_ERROR(internal::WithLabel(status, "command buffer", state->label));
  return internal::Access::Wrap<CommandBuffer>(std::move(state));
}

}  // namespace halyard
