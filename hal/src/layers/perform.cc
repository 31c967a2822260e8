#include "hal/src/layers/perform.h"

#include <utility>

#include "hal/src/base/access.h"
#include "hal/src/commands/command_buffer_state.h"
#include "hal/src/executables/executable_state.h"
#include "hal/src/scheduling/semaphore_state.h"
#include "hal/src/scheduling/writers.h"

namespace halyard::internal {
namespace {

template <typename T>
absl::Status Store(absl::StatusOr<T> outcome, T& result) {
  if (!outcome.ok()) return outcome.status();
  result = *std::move(outcome);
  return absl::OkStatus();
}

struct RecordPerformer {
  absl::Status operator()(const call::Fill& c) const { return to.Fill(c.to, c.pattern); }
  absl::Status operator()(const call::Copy& c) const { return to.Copy(c.to, c.from); }
  absl::Status operator()(const call::Dispatch& c) const {
    return to.Dispatch(c.kernel, c.launch, c.arguments);
  }
  absl::Status operator()(const call::Timestamp& c) const { return to.Timestamp(c.to); }
  absl::Status operator()(call::BeginConcurrent) const { return to.BeginConcurrent(); }
  absl::Status operator()(call::EndConcurrent) const { return to.EndConcurrent(); }

  Recording& to;
};

struct SubmitPerformer {
  absl::Status operator()(const call::Fill& c) const { return queue.Fill(c.to, c.pattern, order); }
  absl::Status operator()(const call::Copy& c) const { return queue.Copy(c.to, c.from, order); }
  absl::Status operator()(const call::Dispatch& c) const {
    return queue.Dispatch(c.kernel, c.launch, c.arguments, order);
  }
  absl::Status operator()(const call::Timestamp& c) const { return queue.Timestamp(c.to, order); }
  absl::Status operator()(const call::Execute& c) const {
    return queue.Execute(c.commands, c.bindings, order);
  }
  absl::Status operator()(call::Barrier) const { return queue.Barrier(order); }
  absl::Status operator()(const call::Upload& c) const { return queue.Upload(c.to, c.from, order); }
  absl::Status operator()(const call::Download& c) const {
    return queue.Download(c.to, c.from, order);
  }
  absl::Status operator()(const call::Read& c) const {
    return queue.Read(c.to, c.descriptor, c.offset_bytes, order);
  }
  absl::Status operator()(const call::Write& c) const {
    return queue.Write(c.descriptor, c.offset_bytes, c.from, order);
  }
  absl::Status operator()(const call::HostCall& c) const {
    return queue.Call(std::move(c.function), order);
  }
  absl::Status operator()(const call::Native& c) const {
    return queue.Native(c.refs, std::move(c.function), order);
  }
  absl::Status operator()(const call::Allocate& c) const {
    return Store(queue.Allocate(c.size_bytes, order, c.options), c.result);
  }
  absl::Status operator()(const call::Free& c) const { return queue.Free(c.buffer, order); }

  const Queue& queue;
  const Order& order;
};

struct CallPerformer {
  absl::Status operator()(const call::Record& c) const {
    return std::visit(RecordPerformer{c.commands.recording}, c.command);
  }
  absl::Status operator()(const call::FinishRecording& c) const { return c.commands.Finish(); }
  absl::Status operator()(const call::Submit& c) const {
    return std::visit(SubmitPerformer{c.queue, c.order}, c.operation);
  }
  absl::Status operator()(const call::FinishQueue& c) const { return c.queue.Finish(c.timeout); }
  absl::Status operator()(const call::Allocate& c) const {
    return Store(device.Allocate(c.size_bytes, c.options), c.result);
  }
  absl::Status operator()(const call::Import& c) const {
    const auto* native = std::get_if<NativeBuffer>(&c.memory);
    return Store(native != nullptr ? device.ImportNative(*native, std::move(c.options))
                                   : device.Import(std::get<0>(c.memory), std::move(c.options)),
                 c.result);
  }
  absl::Status operator()(const call::LoadExecutable& c) const {
    return Store(device.LoadExecutable(c.bytes), c.result);
  }
  absl::Status operator()(const call::CreateQueue& c) const {
    return Store(device.CreateQueue(c.options), c.result);
  }
  absl::Status operator()(call::Trim) const {
    device.Trim();
    return absl::OkStatus();
  }
  absl::Status operator()(call::Close) const { return device.Close(); }
  absl::Status operator()(const call::FindKernel& c) const {
    return Store(c.executable.FindKernel(c.name, c.options), c.result);
  }
  absl::Status operator()(const call::FindGlobal& c) const {
    return Store(c.executable.FindGlobal(c.name, c.affinity), c.result);
  }
  absl::Status operator()(const call::Signal& c) const {
    return Access::state(c.semaphore)->Signal(c.value);
  }
  absl::Status operator()(const call::Fail& c) const {
    return Access::state(c.semaphore)->Fail(c.error);
  }
  absl::Status operator()(const call::Query& c) const {
    return Store(Access::state(c.semaphore)->Query(), c.result);
  }
  absl::Status operator()(const call::Wait& c) const {
    return Store(WaitForPoints(c.points, c.any, c.timeout), c.result);
  }
  absl::Status operator()(const call::WaitForWrites& c) const {
    return WaitForWrites(c.buffer, c.timeout);
  }
  absl::Status operator()(const call::Expose&) const { return absl::OkStatus(); }

  const Device& device;
};

}  // namespace

absl::Status Perform(const Device& device, const call::Call& call) {
  return std::visit(CallPerformer{device}, call);
}

}  // namespace halyard::internal
