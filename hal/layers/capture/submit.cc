#include "hal/layers/capture/submit.h"

#include <memory>
#include <utility>

#include "hal/core/scheduling/scheduler.h"
#include "hal/layers/capture/translator.h"
#include "halyard/status_macros.h"

namespace halyard::internal::capturing {
namespace {

// Visits one call that submits an operation: plans its entries, and passes the call on unchanged.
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
        translator_(objects, queue_.scheduler->device()->affinity(), plan_.uses, plan_.keep_alive) {
  }

  template <typename Command>
  absl::Status operator()(const Command& command) {
    return Run(translator_(command));
  }
  absl::Status operator()(const call::Barrier&) { return Run(format::Barrier()); }
  // The function's writes to host memory are found when an operation next uses that memory.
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
    const auto id = std::make_shared<const ScopedId>(objects_.log());
    plan_.keep_alive.Keep(id);
    const Memory memory = allocate.options.memory;
    HALYARD_RETURN_IF_ERROR(
        Run(format::Allocation{id->value(), allocate.size_bytes, memory == Memory::kHost,
                               Shortened(allocate.options.label)}));
    objects_.Add<LoggedBuffer>(Access::state(allocate.result)->attachments, id, memory,
                               allocate.size_bytes);
    return absl::OkStatus();
  }

  // A download is logged as a copy, followed by the bytes that the call returned, for comparison.
  absl::Status operator()(const call::Download& download) {
    const Ref from = Access::buffer(download.from).Slice(0, download.to.size());
    Log& log = *objects_.log();
    const ScopedId result(objects_.log());
    plan_.flushes = true;
    log.Flush();
    HALYARD_RETURN_IF_ERROR(
        Run(format::Download{result.value(), translator_.UseRange(from, /*writes=*/false)}));
    log.AddBytes<format::Expect>(result.value(), 0, download.to);
    log.Flush();
    return absl::OkStatus();
  }

  absl::Status operator()(const call::DownloadAsync& download) {
    const Ref from = Access::buffer(download.from).Slice(0, download.to.size());
    const auto result = std::make_shared<const ScopedId>(objects_.log());
    plan_.keep_alive.Keep(result);
    plan_.download_id = result->value();
    plan_.downloaded = download.to;
    return Run(format::Download{result->value(), translator_.UseRange(from, /*writes=*/false)});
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
      plan_.waits.push_back({objects_.Register(semaphore), value});
    }
    for (const auto& [semaphore, value] : submit_.order.signal) {
      plan_.signals.push_back({objects_.Register(semaphore), value});
    }
    submit_.observers.Add(operation_.Share());
    HALYARD_RETURN_IF_ERROR(next_());
    operation_.DetachFromCall();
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
