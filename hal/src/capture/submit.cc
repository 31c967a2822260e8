#include "hal/src/capture/submit.h"

#include <bit>
#include <memory>
#include <utility>

#include "hal/src/capture/translator.h"
#include "hal/src/scheduling/logical_queue.h"
#include "halyard/status_macros.h"

namespace halyard::internal::capturing {
namespace {

// One call that submits an operation. It plans the operation's turn, and passes the call on as it
// is.
class Submission {
 public:
  Submission(const Objects& objects, Turn& turn, const call::Submit& submit, Layer::Next next)
      : objects_(objects),
        turn_(turn),
        plan_(turn.plan()),
        submit_(submit),
        next_(next),
        queue_(*Access::state(submit.queue)),
        translator_(objects, submit.queue.affinity(), plan_.uses, plan_.referents) {}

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

  absl::Status operator()(const call::Allocate& allocate) {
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

 private:
  absl::Status RunTransfer(const Ref& ref, bool is_read) {
    plan_.transferred = Access::buffer(ref);
    plan_.transferred_id = translator_.UseRange(ref, /*writes=*/is_read).buffer;
    plan_.is_read = is_read;
    return Run(format::Barrier());
  }

  absl::Status Run(format::Operation operation) {
    HALYARD_RETURN_IF_ERROR(queue_.Refusal(call::NameOf(submit_.operation), translator_.status()));
    plan_.queue = objects_.Of<LoggedQueue>(submit_.queue);
    plan_.card = std::countr_zero(submit_.queue.affinity());
    plan_.operation = std::move(operation);
    for (const auto& [semaphore, value] : submit_.order.wait) {
      plan_.waits.push_back({objects_.Join(semaphore), value});
    }
    for (const auto& [semaphore, value] : submit_.order.signal) {
      plan_.signals.push_back({objects_.Join(semaphore), value});
    }
    const auto make = [this](const LogicalQueue* queue) {
      return queue == &queue_ ? turn_.Share() : nullptr;
    };
    const ProbeOffer offer(&submit_.queue, make);
    HALYARD_RETURN_IF_ERROR(next_(submit_));
    turn_.OutliveCall();
    return absl::OkStatus();
  }

  const Objects& objects_;
  Turn& turn_;
  Turn::Plan& plan_;
  const call::Submit& submit_;
  const Layer::Next next_;
  const LogicalQueue& queue_;
  Translator translator_;
};

}  // namespace

absl::Status CaptureSubmit(const Objects& objects, Turns& turns, const call::Submit& submit,
                           Layer::Next next) {
  return std::visit(Submission(objects, *turns.Take(), submit, next), submit.operation);
}

}  // namespace halyard::internal::capturing
