// The operations of `Queue`, but for its transfers.

#include "halyard/queue.h"

#include <utility>

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/base/fork.h"
#include "hal/src/layers/stack.h"
#include "hal/src/queue/through_host.h"
#include "hal/src/scheduling/scheduler.h"
#include "hal/src/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace {

using internal::Access;
using internal::EmptyHandle;
using internal::Invalid;
using internal::LogicalQueue;
using internal::Recording;
using internal::Scheduler;
using internal::Work;
namespace call = internal::call;

// Submits the work that `describe` sets up.
template <typename Describe>
absl::Status Submit(const char* name, LogicalQueue* queue, const Order& order, Describe describe) {
  HALYARD_RETURN_IF_ERROR(CheckQueue(queue));
  Scheduler::Draft draft = queue->scheduler->NewOperation();
  if (const absl::Status status = describe(draft->work); !status.ok()) {
    return queue->Refusal(name, status);
  }
  internal::InvolveHostIfNeeded(*queue->scheduler, draft->work);
  return queue->scheduler->Submit(*queue, std::move(draft), order).status();
}

// Submits the one command that `record` records.
template <typename Record>
absl::Status SubmitCommand(const char* name, LogicalQueue* queue, const Order& order,
                           Record record) {
  return Submit(name, queue, order, [&](Work& work) {
    HALYARD_RETURN_IF_ERROR(record(work.single));
    return work.BindSingle(*queue);
  });
}

// Where nothing holds an allocation it is made at once, so that a lack of memory is only a refusal.
absl::Status AllocateIfUnheld(LogicalQueue& queue, const Order& order,
                              internal::OrderedStorage& storage) {
  bool queue_is_busy = false;
  {
    driver::MutexLock lock(internal::scheduling_mutex);
    if (!queue.failure.ok() || !Scheduler::IsUnheld(queue, order)) return absl::OkStatus();
    queue_is_busy = !queue.progress.Reached(queue.submitted);
  }
  if (storage.Bind(queue_is_busy).value_or(false)) return absl::OkStatus();
  queue.scheduler->Poll();
  return storage.Bind(queue_is_busy).status();
}

}  // namespace

QueueAffinity Queue::affinity() const {
  return state_ ? state_->scheduler->device()->affinity() : 0;
}

const std::string& Queue::label() const {
  return state_ ? state_->label : internal::EmptyInfo<std::string>();
}

absl::Status Queue::Fill(const Ref& to, Scalar pattern, const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Fill{to, pattern}, order);
  return SubmitCommand("Fill", state_.get(), order,
                       [&](Recording& recording) { return recording.Fill(to, pattern); });
}

absl::Status Queue::Copy(const Ref& to, const Ref& from, const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Copy{to, from}, order);
  return SubmitCommand("Copy", state_.get(), order,
                       [&](Recording& recording) { return recording.Copy(to, from); });
}

absl::Status Queue::Dispatch(const Kernel& kernel, const Launch& launch,
                             absl::Span<const Argument> arguments, const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Dispatch{kernel, launch, arguments}, order);
  return SubmitCommand("Dispatch", state_.get(), order, [&](Recording& recording) {
    return recording.Dispatch(kernel, launch, arguments);
  });
}

absl::Status Queue::Timestamp(const Ref& to, const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Timestamp{to}, order);
  return SubmitCommand("Timestamp", state_.get(), order,
                       [&](Recording& recording) { return recording.Timestamp(to); });
}

absl::Status Queue::Execute(const CommandBuffer& commands, absl::Span<const Ref> bindings,
                            const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Execute{commands, bindings}, order);
  const std::shared_ptr<internal::CommandBufferState>& state = Access::state(commands);
  bool spent_here = false;
  absl::Status status = Submit("Execute", state_.get(), order, [&](Work& work) {
    if (!state) return EmptyHandle("CommandBuffer");
    HALYARD_RETURN_IF_ERROR(
        state_->scheduler->device()->CheckOwn(*state->device, "the command buffer"));
    HALYARD_RETURN_IF_ERROR(
        internal::WithLabel(work.bindings.Bind(*state_, state->recording.slots(), bindings),
                            "command buffer", state->label));
    spent_here = state->one_shot && !state->spent.exchange(true);
    if (state->one_shot && !spent_here) {
      return absl::FailedPreconditionError("a one-shot command buffer has been executed already");
    }
    work.commands = state;
    return absl::OkStatus();
  });
  if (spent_here && !status.ok()) state->spent = false;  // It will not run.
  return status;
}

absl::Status Queue::Barrier(const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Barrier(), order);
  return Submit("Barrier", state_.get(), order, [](Work&) { return absl::OkStatus(); });
}

absl::Status Queue::Call(absl::AnyInvocable<absl::Status()> function, const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::HostCall{function}, order);
  return Submit("Call", state_.get(), order, [&](Work& work) {
    if (!function) return Invalid("the function is null");
    work.host_step = std::move(function);
    work.is_call = true;
    return absl::OkStatus();
  });
}

absl::StatusOr<Buffer> Queue::Allocate(uint64_t size_bytes, const Order& order,
                                       const AllocateOptions& options) const {
  if (layers_) {
    return internal::ResultOf<Buffer>([&](Buffer& result) {
      return layers_->Submit(*this, call::Allocate{size_bytes, options, result}, order);
    });
  }
  std::shared_ptr<internal::OrderedStorage> storage;
  HALYARD_RETURN_IF_ERROR(Submit("Allocate", state_.get(), order, [&](Work& work) {
    const std::shared_ptr<internal::PhysicalDevice>& device = state_->scheduler->device();
    if ((options.affinity & device->affinity()) == 0) {
      return Invalid("the affinity 0x", absl::Hex(options.affinity), " leaves out the queue's own ",
                     device->Describe());
    }
    HALYARD_RETURN_IF_ERROR(internal::WithLabel(
        internal::PooledStorage::BlockSize(*device, size_bytes).status(), "buffer", options.label));
    storage = internal::MakeState<internal::OrderedStorage>(device, options.memory, size_bytes);
    storage->label = options.label;
    work.allocating = storage;
    work.allocated = storage->RegionAt(0, size_bytes);
    return device->status().ok() ? AllocateIfUnheld(*state_, order, *storage) : absl::OkStatus();
  }));
  return Access::View(std::move(storage), 0, size_bytes);
}

absl::Status Queue::Free(const Buffer& buffer, const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Free{buffer}, order);
  return Submit("Free", state_.get(), order, [&](Work& work) {
    const std::shared_ptr<internal::Storage>& storage = Access::state(buffer);
    if (!storage) return EmptyHandle("Buffer");
    HALYARD_RETURN_IF_ERROR(
        state_->scheduler->device()->CheckOwn(*storage->device(), "the buffer"));
    internal::OrderedStorage* ordered = storage->ordered();
    if (ordered == nullptr) {
      return Invalid("the buffer is not from Queue::Allocate; dropping its handles frees it");
    }
    if (buffer.size_bytes() != ordered->size_bytes()) {
      return Invalid("the buffer is a slice of ", buffer.size_bytes(), " bytes out of ",
                     ordered->size_bytes());
    }
    HALYARD_RETURN_IF_ERROR(ordered->BeginFree(*state_));
    work.freeing = storage;
    return absl::OkStatus();
  });
}

absl::Status Queue::Finish(absl::Duration timeout) const {
  if (layers_) return layers_->Finish(*this, timeout);
  HALYARD_RETURN_IF_ERROR(CheckQueue(state_.get()));
  HALYARD_RETURN_IF_ERROR(Scheduler::CheckMayBlock(*state_, "Finish"));
  return internal::WaitForQueue(*state_, timeout);
}

}  // namespace halyard
