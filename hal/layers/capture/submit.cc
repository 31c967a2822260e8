#include "hal/layers/capture/submit.h"

#include <memory>
#include <utility>

#include "hal/core/scheduling/scheduler.h"
#include "hal/layers/capture/translator.h"
#include "halyard/status_macros.h"

namespace halyard::internal::capturing {
namespace {

// One call that submits an operation. It plans the operation's entries, and passes the call on as
// it is.
class Submission {
 public:
  Submission(const Objects& objects, CapturedOperation& operation, const call::Submit& submit,
             Layer::Next next)
      : objects_(objects),
        operation_(operation),
        plan_(operation.plan()),
        submit_(submit),
        next_(next),
        queue_(submit.queue),
        translator_(objects, queue_.scheduler->device()->affinity(), plan_.uses, plan_.referents) {}

  template <typename Command>
  absl::Status operator()(const Command& command) {
    return Run(translator_(command));
  }
  absl::Status operator()(const call::Barrier&) { return Run(format::Barrier()); }
  // What the function writes to host memory is found when an operation next names it.
  absl::Status operator()(const call::HostCall&) { return Run(format::Barrier()); }
  absl::Status operator()(const call::Free& free) {
    return Run(format::Free{translator_.RangeOf(free.buffer)});
  }
  absl::Status operator()(const call::Native&) {
    return queue_.Refusal("Native", Unrecordable("work that is put into the vendor's stream"));
  }

  absl::Status operator()(const call::Upload& upload) {
    const Ref to = Access::buffer(upload.to).Slice(0, upload.from.size());
    return Run(format::Upload{translator_.UseRange(to, /*writes=*/true), upload.from});
  }

  absl::Status operator()(const call::Read& read) { return RunTransfer(read.to, /*is_read=*/true); }
  absl::Status operator()(const call::Write& write) {
    return RunTransfer(write.from, /*is_read=*/false);
  }

  absl::Status operator()(const call::AllocateInOrder& allocate) {
    const auto name = std::make_shared<const Name>(objects_.log());
    plan_.referents.Keep(name);
    const Memory memory = allocate.options.memory;
    HALYARD_RETURN_IF_ERROR(
        Run(format::Allocation{name->id(), allocate.size_bytes, memory == Memory::kHost,
                               Shortened(allocate.options.label)}));
    objects_.Add<LoggedBuffer>(Access::state(allocate.result)->attachments, name, memory,
                               allocate.size_bytes);
    return absl::OkStatus();
  }

  // It is logged as a copy, whose result is compared once the call has it.
  absl::Status operator()(const call::Download& download) {
    const Ref from = Access::buffer(download.from).Slice(0, download.to.size());
    Log& log = *objects_.log();
    const Name result(objects_.log());
    plan_.flushes = true;
    log.Flush();
    HALYARD_RETURN_IF_ERROR(
        Run(format::Download{result.id(), translator_.UseRange(from, /*writes=*/false)}));
    log.AddBytes<format::Expect>(result.id(), 0, download.to);
    log.Flush();
    return absl::OkStatus();
  }

  absl::Status operator()(const call::DownloadAsync& download) {
    const Ref from = Access::buffer(download.from).Slice(0, download.to.size());
    const auto result = std::make_shared<const Name>(objects_.log());
    plan_.referents.Keep(result);
    plan_.download_id = result->id();
    plan_.downloaded = download.to;
    return Run(format::Download{result->id(), translator_.UseRange(from, /*writes=*/false)});
  }

 private:
  absl::Status RunTransfer(const Ref& ref, bool is_read) {
    plan_.transferred = Access::buffer(ref);
    plan_.transferred_id = translator_.UseRange(ref, /*writes=*/is_read).buffer;
    plan_.is_read = is_read;
    return Run(format::Barrier());
  }

  absl::Status Run(format::Operation operation) {
    HALYARD_RETURN_IF_ERROR(queue_.Refusal(call::NameOf(submit_.operation), translator_.status()));
    plan_.queue = objects_.Find<LoggedQueue>(queue_.attachments);
    plan_.card = queue_.scheduler->device()->index();
    plan_.operation = std::move(operation);
    for (const auto& [semaphore, value] : submit_.order.wait) {
      plan_.waits.push_back({objects_.Join(semaphore), value});
    }
    for (const auto& [semaphore, value] : submit_.order.signal) {
      plan_.signals.push_back({objects_.Join(semaphore), value});
    }
    submit_.observers.Add(operation_.Share());
    HALYARD_RETURN_IF_ERROR(next_());
    operation_.OutliveCall();
    return absl::OkStatus();
  }

  const Objects& objects_;
  CapturedOperation& operation_;
  CapturedOperation::Plan& plan_;
  const call::Submit& submit_;
  const Layer::Next next_;
  const LogicalQueue& queue_;
  Translator translator_;
};

}  // namespace

absl::Status CaptureSubmit(const Objects& objects, OperationPool& pool, const call::Submit& submit,
                           Layer::Next next) {
  return std::visit(Submission(objects, *pool.Take(), submit, next), submit.operation);
}

}  // namespace halyard::internal::capturing
