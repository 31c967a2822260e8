#include "hal/core/queue/through_host.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/commands/segments.h"
#include "hal/core/executables/grid.h"
#include "hal/core/executables/launch_shape.h"
#include "hal/core/queue/pipeline.h"
#include "hal/core/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

class SegmentRunner {
 public:
  // The segments run on the hardware queue of the work's own `queue`.
  SegmentRunner(const LogicalQueue& queue, const Work& work)
      : device_(queue.scheduler->device()),
        queue_(MakeState<LogicalQueue>(queue.scheduler, queue.hardware,
                                       LogicalQueue::Owner::kHostStep)),
        observers_(work.observers),
        table_(work.bindings),
        bindings_(work.Describe().bindings) {}

  bool NeedsHost(const driver::Command& command) const {
    if (const auto* copy = std::get_if<driver::CopyCommand>(&command.action)) {
      return Unreachable(copy->to) || Unreachable(copy->from);
    }
    return internal::NeedsHost(command, *device_);
  }

  absl::Status Run(const Segment& segment) {
    if (!segment.needs_host) return Submit(segment.list, segment.compiled.get());
    const driver::Command& command = segment.list.commands.front();
    if (const auto* function = driver::NativeFunction::Of(command))
      return Call(*function, segment.list);
    const auto* copy = std::get_if<driver::CopyCommand>(&command.action);
    return copy != nullptr ? Copy(*copy) : DispatchIndirectly(segment.list);
  }

  absl::Status Finish() { return WaitForQueue(*queue_); }

 private:
  using BufferOperand = driver::Operand<reference::BufferRef>;

  // Returns the operand's storage if the device cannot reach it, and otherwise null.
  std::shared_ptr<Storage> Unreachable(const BufferOperand& operand) const {
    if (operand.ref.kind() != reference::Kind::kSlot) return nullptr;
    const std::shared_ptr<Storage>& storage = table_.storage(operand.ref.value);
    return storage && !storage->IsReachableFrom(*device_) ? storage : nullptr;
  }

  // Returns a view of an operand, whose memory the work keeps alive.
  Buffer ViewOf(const BufferOperand& operand, uint64_t size_bytes) const {
    const driver::Range range = bindings_.Resolve(operand);
    std::shared_ptr<Storage> storage = Unreachable(operand);
    if (!storage) {
      storage = std::make_shared<Storage>(device_, Memory::kDevice, Location::In(*range.buffer, 0));
    }
    const uint64_t offset_bytes = range.address - storage->location().address;
    return Access::View(std::move(storage), offset_bytes, size_bytes);
  }

  absl::Status Copy(const driver::CopyCommand& copy) {
    const uint64_t size_bytes = bindings_.Resolve(copy.from).size_bytes;
    if (size_bytes == 0) return absl::OkStatus();
    HALYARD_RETURN_IF_ERROR(Finish());
    return StreamAcross(ViewOf(copy.to, size_bytes), ViewOf(copy.from, size_bytes));
  }

  absl::Status Call(const driver::NativeFunction& function, const driver::CommandList& list) {
    const auto call = [this, &function, &list](void* stream) {
      return function.Call(stream, list.commands.front(), list, bindings_);
    };
    if (!device_->info().capabilities.native_stream) {
      HALYARD_RETURN_IF_ERROR(Finish());
      return call(nullptr);
    }
    Scheduler::Draft draft = queue_->scheduler->NewOperation();
    draft->work.native = [call, &late = draft->work.late_failure](void* stream) {
      late = call(stream);
    };
    HALYARD_RETURN_IF_ERROR(queue_->scheduler->Submit({*queue_, {}}, std::move(draft)).status());
    return Finish();
  }

  absl::Status DispatchIndirectly(const driver::CommandList& list) {
    const auto& dispatch = std::get<driver::DispatchCommand>(list.commands.front().action);
    HALYARD_ASSIGN_OR_RETURN(const auto counts,
                             Fetch(bindings_.Resolve(std::get<1>(dispatch.workgroups))));
    if (std::ranges::count(counts, 0U) != 0) return absl::OkStatus();
    Counts checked;
    absl::Status status =
        ReadWorkgroups(ExtentOf(counts), dispatch.shape.size, device_->info().limits, checked);
    status.Update(CheckWholeClusters(counts, dispatch.cluster_size));
    status = Within(status, "the indirect counts ", Dimensions(counts));
    HALYARD_RETURN_IF_ERROR(WithLabel(status, "dispatch", std::string(list.LabelOf(dispatch))));
    direct_ = list;  // The previous direct list has retired, since the fetch came after it.
    std::get<driver::DispatchCommand>(direct_.commands.front().action).workgroups = checked;
    return Submit(direct_, nullptr);
  }

  absl::StatusOr<std::array<uint32_t, 3>> Fetch(const driver::Range& source) {
    if (counts_.size_bytes() == 0) {
      HALYARD_ASSIGN_OR_RETURN(counts_, AllocateBuffer(device_, source.size_bytes, Memory::kHost));
    }
    const auto pointer = [&source](const driver::Buffer* buffer, uint64_t address) {
      return BufferOperand{
          reference::BufferRef::Make(reference::Kind::kPointer, address, 0, source.size_bytes),
          buffer};
    };
    const Location& staging = Access::state(counts_)->location();
    fetch_.commands = {{driver::CopyCommand{.to = pointer(staging.buffer, staging.address),
                                            .from = pointer(source.buffer, source.address)}}};
    HALYARD_RETURN_IF_ERROR(Submit(fetch_, nullptr));
    HALYARD_RETURN_IF_ERROR(Finish());
    std::array<uint32_t, 3> counts;
    std::memcpy(counts.data(), staging.data, sizeof(counts));
    return counts;
  }

  absl::Status Submit(const driver::CommandList& list, driver::CompiledCommands* compiled) {
    Scheduler::Draft draft = queue_->scheduler->NewOperation();
    draft->work.borrowed = {.list = &list,
                            .compiled = compiled,
                            .bindings = list.slot_count != 0 ? bindings_ : driver::Bindings()};
    Observers of_part = observers_.ObservePart();
    return queue_->scheduler->Submit({*queue_, {}, &of_part}, std::move(draft)).status();
  }

  const std::shared_ptr<PhysicalDevice> device_;
  const std::shared_ptr<LogicalQueue> queue_;
  const Observers& observers_;
  const BindingTable& table_;
  const driver::Bindings bindings_;
  Buffer counts_;
  driver::CommandList fetch_;
  driver::CommandList direct_;
};

}  // namespace

absl::Status RunThroughHost(const LogicalQueue& queue, Work& work) {
  HALYARD_RETURN_IF_ERROR(work.bindings.ResolveHandles());
  SegmentRunner runner(queue, work);
  // Which copies need the host depends on the bindings, so they cannot be cut out beforehand.
  const bool is_cut = work.commands && !work.bindings.has_unreachable();
  std::vector<Segment> cut_now;
  if (!is_cut) {
    cut_now = Split(work.list(),
                    [&](const driver::Command& command) { return runner.NeedsHost(command); });
  }

  absl::Status status;
  for (const Segment& segment : is_cut ? work.prepared->segments : cut_now) {
    if (status.ok()) status = runner.Run(segment);
  }
  status.Update(runner.Finish());
  return status;
}

}  // namespace halyard::internal
