// The operations of `Queue`, but for its transfers.

#include "halyard/queue.h"

#include <utility>

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/fork.h"
#include "hal/core/queue/submit.h"
#include "hal/core/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace {

using internal::Access;
using internal::EmptyHandle;
using internal::Invalid;
using internal::LogicalQueue;
using internal::Scheduler;
using internal::SubmitCall;
using internal::Work;
namespace call = internal::call;

// Allocates at once if nothing holds the operation, so that a lack of memory refuses the call
// instead of failing the queue.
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
  return SubmitCall(*this, call::Fill{to, pattern}, order,
                    [&](Work& work) { return work.single.Fill(to, pattern); });
}

absl::Status Queue::Copy(const Ref& to, const Ref& from, const Order& order) const {
  return SubmitCall(*this, call::Copy{to, from}, order,
                    [&](Work& work) { return work.single.Copy(to, from); });
}

absl::Status Queue::Dispatch(const Kernel& kernel, const Launch& launch,
                             const ArgumentList& arguments, const Order& order) const {
  return SubmitCall(*this, call::Dispatch{kernel, launch, arguments}, order,
                    [&](Work& work) { return work.single.Dispatch(kernel, launch, arguments); });
}

absl::Status Queue::Timestamp(const Ref& to, const Order& order) const {
  return SubmitCall(*this, call::Timestamp{to}, order,
                    [&](Work& work) { return work.single.Timestamp(to); });
}

absl::Status Queue::Execute(const CommandBuffer& commands, absl::Span<const Ref> bindings,
                            const Order& order) const {
  const std::shared_ptr<internal::CommandBufferState>& state = Access::state(commands);
  bool spent_here = false;
  absl::Status status =
      SubmitCall(*this, call::Execute{commands, bindings}, order, [&](Work& work) {
        if (!state) return EmptyHandle("CommandBuffer");
        HALYARD_RETURN_IF_ERROR(
            state_->scheduler->device()->CheckSameDevice(*state->device, "the command buffer"));
        HALYARD_RETURN_IF_ERROR(
            internal::WithLabel(work.bindings.Bind(*state_, state->recording.slots(), bindings),
                                "command buffer", state->label));
        HALYARD_ASSIGN_OR_RETURN(work.prepared, state->ListFor(work.bindings, work.scratch));
        work.prepared->BuildAhead(work.bindings.known_bindings());
        spent_here = state->one_shot && !state->spent.exchange(true);
        if (state->one_shot && !spent_here) {
          return absl::FailedPreconditionError(
              "a one-shot command buffer has been executed already");
        }
        work.commands = state;
        return absl::OkStatus();
      });
  // The refused execution does not use it up.
  if (spent_here && !status.ok()) state->spent = false;
  return status;
}

absl::Status Queue::Barrier(const Order& order) const {
  return SubmitCall(*this, call::Barrier(), order, [](Work&) { return absl::OkStatus(); });
}

absl::Status Queue::Call(absl::AnyInvocable<absl::Status()> function, const Order& order) const {
  return SubmitCall(*this, call::HostCall(), order, [&](Work& work) {
    if (!function) return Invalid("the function is null");
    work.host_step = std::move(function);
    work.is_call = true;
    return absl::OkStatus();
  });
}

absl::StatusOr<Buffer> Queue::Allocate(uint64_t size_bytes, const Order& order,
                                       const AllocateOptions& options) const {
  Buffer result;
  HALYARD_RETURN_IF_ERROR(
      SubmitCall(*this, call::AllocateInOrder{size_bytes, options, result}, order, [&](Work& work) {
        const std::shared_ptr<internal::PhysicalDevice>& device = state_->scheduler->device();
        if ((options.affinity & device->affinity()) == 0) {
          return Invalid("the affinity 0x", absl::Hex(options.affinity),
                         " leaves out the queue's own ", device->Describe());
        }
        HALYARD_RETURN_IF_ERROR(
            internal::WithLabel(internal::PooledStorage::BlockSize(*device, size_bytes).status(),
                                "buffer", options.label));
        const auto storage =
            internal::MakeState<internal::OrderedStorage>(device, options.memory, size_bytes);
        storage->label = options.label;
        result = Access::View(storage, 0, size_bytes);
        work.allocating = storage;
        work.also_written = storage->RegionAt(0, size_bytes);
        return device->status().ok() ? AllocateIfUnheld(*state_, order, *storage)
                                     : absl::OkStatus();
      }));
  return result;
}

absl::Status Queue::Free(const Buffer& buffer, const Order& order) const {
  return SubmitCall(*this, call::Free{buffer}, order, [&](Work& work) {
    const std::shared_ptr<internal::Storage>& storage = Access::state(buffer);
    if (!storage) return EmptyHandle("Buffer");
    HALYARD_RETURN_IF_ERROR(
        state_->scheduler->device()->CheckSameDevice(*storage->device(), "the buffer"));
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
  HALYARD_RETURN_IF_ERROR(CheckQueue(state_.get()));
  return Intercept(state_->layers, call::FinishQueue{*state_}, [&] {
    HALYARD_RETURN_IF_ERROR(Scheduler::CheckMayBlock(*state_, "Finish"));
    return internal::WaitForQueue(*state_, timeout);
  });
}

}  // namespace halyard
