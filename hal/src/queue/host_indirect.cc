#include "hal/src/queue/host_indirect.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "absl/strings/str_join.h"
#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/commands/segments.h"
#include "hal/src/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

class SegmentRunner {
 public:
  SegmentRunner(Scheduler& scheduler, driver::Bindings bindings, Buffer counts)
      : queue_(scheduler.CreateQueue(LogicalQueue::Owner::kHostStep)),
        bindings_(bindings),
        counts_(std::move(counts)) {}

  absl::Status Run(const Segment& segment) {
    const auto* source = IndirectCounts(segment.list.commands.front());
    if (source == nullptr) return Submit(segment.list, segment.compiled.get());

    HALYARD_ASSIGN_OR_RETURN(const auto counts, Fetch(bindings_.Resolve(*source)));
    if (std::ranges::count(counts, 0U) != 0) return absl::OkStatus();
    const auto& limits = queue_->scheduler->device()->info().limits.max_workgroups;
    if (!std::ranges::equal(counts, limits, std::less_equal())) {
      return OutOfRange("the indirect workgroup counts ", absl::StrJoin(counts, "x"),
                        " are over the limit of ", absl::StrJoin(limits, "x"));
    }
    direct_ = segment.list;  // The last one has retired, since the fetch came after it.
    std::get<driver::DispatchCommand>(direct_.commands.front().action).workgroups = counts;
    return Submit(direct_, nullptr);
  }

  absl::Status Finish() { return WaitForQueue(*queue_); }

 private:
  absl::StatusOr<std::array<uint32_t, 3>> Fetch(const driver::Range& source) {
    const auto pointer = [&source](const driver::Buffer* buffer, uint64_t address) {
      return driver::Operand<reference::BufferRef>{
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
    return queue_->scheduler->Submit(*queue_, std::move(draft), {}).status();
  }

  const std::shared_ptr<LogicalQueue> queue_;
  const driver::Bindings bindings_;
  const Buffer counts_;
  driver::CommandList fetch_;
  driver::CommandList direct_;
};

}  // namespace

absl::Status RunThroughHost(Scheduler& scheduler, Work& work) {
  HALYARD_RETURN_IF_ERROR(work.bindings.ResolveHandles());
  HALYARD_ASSIGN_OR_RETURN(
      Buffer counts,
      AllocateBuffer(scheduler.device(), reference::WorkgroupCountRef::kLength, Memory::kHost));
  std::vector<Segment> single;
  if (!work.commands) single = SplitAtIndirectDispatches(work.single.list());

  SegmentRunner runner(scheduler, work.Describe().bindings, std::move(counts));
  absl::Status status;
  for (const Segment& segment : work.commands ? work.commands->segments : single) {
    if (status.ok()) status = runner.Run(segment);
  }
  status.Update(runner.Finish());
  return status;
}

}  // namespace halyard::internal
