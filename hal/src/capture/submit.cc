#include "hal/src/capture/submit.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "hal/src/capture/translator.h"
#include "hal/src/capture/turn.h"
#include "hal/src/memory/ordered_storage.h"
#include "hal/src/queue/pipeline.h"
#include "hal/src/scheduling/scheduler.h"
#include "halyard/status_macros.h"

namespace halyard::internal::capturing {
namespace {

using Step = absl::AnyInvocable<absl::Status()>;

// Unlike a `Call`, it is waited for when the device is released.
absl::Status SubmitStep(LogicalQueue& queue, Step step, const Order& order) {
  Scheduler::Draft draft = queue.scheduler->NewOperation();
  draft->work.host_step = std::move(step);
  return queue.scheduler->Submit(queue, std::move(draft), order).status();
}

// Whether the operation was taken all the same, to fail its signals.
bool IsFailureOf(const LogicalQueue& queue, const absl::Status& error) {
  driver::MutexLock lock(scheduling_mutex);
  return error == queue.failure.status() || absl::IsDataLoss(error);
}

// One call that submits an operation.
class Submission {
 public:
  Submission(const Objects& objects, const call::Submit& submit, Layer::Next next)
      : objects_(objects),
        log_(*objects.log()),
        submit_(submit),
        next_(next),
        queue_(*Access::state(submit.queue)),
        logged_(*objects.Of<LoggedQueue>(submit.queue)),
        lock_(logged_.mutex),
        translator_(objects, submit.queue.affinity(), uses_) {}

  template <typename Command>
  absl::Status operator()(const Command& command) {
    return Run(translator_(command));
  }
  absl::Status operator()(const call::Barrier&) { return Run(format::Barrier()); }
  absl::Status operator()(const call::Free& free) {
    return Run(format::Free{translator_.RangeOf(free.buffer)});
  }
  absl::Status operator()(const call::Native&) {
    return queue_.Refusal("Native", Unrecordable("work that is put into the vendor's stream"));
  }

  absl::Status operator()(const call::Upload& upload) {
    if (upload.from.size() > Access::buffer(upload.to).size_bytes()) return next_(submit_);
    const Ref to = Access::buffer(upload.to).Slice(0, upload.from.size());
    return Run(format::Upload{translator_.UseRange(to, /*writes=*/true), upload.from});
  }

  absl::Status operator()(const call::Read& read) {
    return RunFileTransfer<format::Store>(read.to, /*writes=*/true);
  }
  absl::Status operator()(const call::Write& write) {
    return RunFileTransfer<format::Expect>(write.from, /*writes=*/false);
  }

  absl::Status operator()(const call::Allocate& allocate) {
    if (allocate.size_bytes > format::kMaxBufferBytes) {
      return queue_.Refusal("Allocate",
                            OutOfRange("no buffer has ", allocate.size_bytes, " bytes"));
    }
    Name name(objects_.log());
    HALYARD_RETURN_IF_ERROR(Run(format::Allocation{name.id(), allocate.size_bytes,
                                                   allocate.options.memory == Memory::kHost,
                                                   Shortened(allocate.options.label)}));
    objects_.Add<LoggedBuffer>(Access::state(allocate.result)->attachments, std::move(name),
                               allocate.result);
    return absl::OkStatus();
  }

  // What the function writes to host memory is found when an operation next names it.
  absl::Status operator()(const call::HostCall& call) {
    if (!call.function) return next_(submit_);
    Prepare();
    turn_->LogStop(objects_.log(), Turn::Stop::kAfter, Entry(format::Barrier()));
    Step function = [turn = turn_, function = std::move(call.function)]() mutable {
      return turn->After([&function] { return function(); });
    };
    return Settle(Forward(call::HostCall{function}, submit_.order));
  }

  // It blocks, so it is logged as a copy, and its result as a wait for that copy.
  absl::Status operator()(const call::Download& download) {
    if (download.to.size() > Access::buffer(download.from).size_bytes()) return next_(submit_);
    const Ref from = Access::buffer(download.from).Slice(0, download.to.size());
    const format::Range range = translator_.UseRange(from, /*writes=*/false);
    HALYARD_RETURN_IF_ERROR(Refusal());
    if (range.buffer == 0) return next_(submit_);
    Prepare();
    if (turn_->needs_step_before()) {
      LogStopBefore();
      HALYARD_RETURN_IF_ERROR(Settle(Forward(call::Barrier(), {.wait = submit_.order.wait})));
      call_ = log_.NewId();  // The barrier stands, whatever becomes of the rest.
    }
    const Name result(objects_.log());
    const Name done = Name::OfNewSemaphore(objects_.log());
    signal_.push_back({done.id(), 1});
    log_.Add(Entry(format::Download{result.id(), range}));
    log_.Flush();
    lock_.unlock();

    HALYARD_RETURN_IF_ERROR(Settle(next_(submit_)));
    log_.Add(format::Wait{{done.id(), 1}});
    log_.AddBytes<format::Expect>(result.id(), 0, download.to);
    log_.Flush();
    return absl::OkStatus();
  }

 private:
  absl::Status Refusal() const {
    return queue_.Refusal(call::NameOf(submit_.operation), translator_.status());
  }

  format::Submit Entry(format::Operation operation) const {
    return {call_, logged_.name.id(), std::move(operation), wait_, signal_};
  }

  // Translates the order, and decides what happens in the operation's turn.
  void Prepare() {
    std::vector<std::shared_ptr<LoggedTimeline>> doubtful;
    for (const Point& point : submit_.order.wait) {
      std::shared_ptr<LoggedTimeline> timeline = objects_.Join(point.semaphore);
      wait_.push_back({timeline->id(), point.value});
      if (!timeline->Explains(point.value)) doubtful.push_back(std::move(timeline));
    }
    for (const Point& point : submit_.order.signal) {
      const std::shared_ptr<LoggedTimeline> timeline = objects_.Join(point.semaphore);
      signal_.push_back({timeline->id(), point.value});
      timeline->Promise(point.value);
    }
    turn_ = std::make_shared<Turn>(std::move(uses_.host), std::move(doubtful));
    logged_.submitted_since_mark = true;
  }

  // The replay never touches the file. It is given, or checks, what the buffer holds afterwards.
  template <typename Contents>
  absl::Status RunFileTransfer(const Ref& ref, bool writes) {
    const Id id = translator_.UseRange(ref, writes).buffer;
    return Run(format::Barrier(), [&log = log_, id, buffer = Access::buffer(ref)] {
      return LogContents<Contents>(log, id, buffer);
    });
  }

  absl::Status Run(format::Operation operation, Step after = nullptr) {
    HALYARD_RETURN_IF_ERROR(Refusal());
    Prepare();
    LogStopBefore();
    if (!after && !turn_->writes_host_memory()) {
      LogOperation(Entry(std::move(operation)));
      return Settle(Forward(submit_.operation, submit_.order));
    }

    // The signals move to a step after the operation, so that no one acts on its results before
    // they are logged.
    if (SignalsOwnWait()) return Settle(next_(submit_));
    format::Submit entry = Entry(std::move(operation));
    format::Submit stop = {call_, entry.queue, {}, {}, std::exchange(entry.signal, {})};
    LogOperation(std::move(entry));
    turn_->LogStop(objects_.log(), Turn::Stop::kAfter, std::move(stop));

    absl::Status status = Forward(submit_.operation, {.wait = submit_.order.wait});
    if (status.ok()) {
      auto step = [turn = turn_, after = std::move(after)]() mutable {
        return turn->After([&after] { return after ? after() : absl::OkStatus(); });
      };
      // If this is refused, the operation's own entries still stand: it may be running.
      status = SubmitStep(queue_, std::move(step), {.signal = submit_.order.signal});
      if (!status.ok()) call_ = 0;
    } else if (IsFailureOf(queue_, status)) {
      submit_.queue.Barrier({.signal = submit_.order.signal}).IgnoreError();
    }
    return Settle(status);
  }

  // Whether the core would refuse the operation for its signals.
  bool SignalsOwnWait() const {
    driver::MutexLock lock(scheduling_mutex);
    return std::ranges::any_of(submit_.order.signal, [&](const Point& signal) HALYARD_SCHEDULING {
      const Timeline* timeline = TimelineOf(signal).get();
      const auto is_same = [&](const Point& wait) {
        return TimelineOf(wait).get() == timeline && wait.value == signal.value;
      };
      return std::ranges::any_of(submit_.order.wait, is_same) ||
             (timeline->Unsignalled(signal.value) &&
              queue_.held_waits.contains({timeline, signal.value}));
    });
  }

  void LogStopBefore() {
    if (!turn_->uses_host_memory()) return;
    turn_->LogStop(objects_.log(), Turn::Stop::kBefore,
                   {call_, logged_.name.id(), {}, std::exchange(wait_, {}), {}});
  }

  void LogOperation(format::Submit entry) {
    if (auto* upload = std::get_if<format::Upload>(&entry.operation)) {
      while (upload->bytes.size() > format::kPieceBytes) {
        const format::Upload piece = {upload->to, upload->bytes.first(format::kPieceBytes)};
        log_.Add(format::Submit{call_, entry.queue, piece, std::exchange(entry.wait, {}), {}});
        upload->bytes = upload->bytes.subspan(format::kPieceBytes);
        upload->to.offset_bytes += format::kPieceBytes;
        upload->to.size_bytes -= format::kPieceBytes;
      }
    }
    log_.Add(std::move(entry));
  }

  // Passes the operation on. A step that has to come before it runs on a queue of its own, and is
  // submitted last, so that a refusal leaves nothing behind.
  absl::Status Forward(const call::Operation& operation, const Order& order) {
    if (!turn_->needs_step_before()) return next_(call::Submit{submit_.queue, operation, order});
    const Semaphore gate({.label = "capture"});
    Order before = {.wait = order.wait, .signal = {gate.At(2)}};
    if (turn_->uses_host_memory()) {
      before.wait.push_back(gate.At(1));
      const absl::Status status = submit_.queue.Barrier({.signal = {gate.At(1)}});
      if (!status.ok() && !IsFailureOf(queue_, status)) return status;
    }
    Order gated = order;
    gated.wait.push_back(gate.At(2));
    HALYARD_RETURN_IF_ERROR(next_(call::Submit{submit_.queue, operation, gated}));
    auto step = [turn = turn_] {
      turn->Before();
      return absl::OkStatus();
    };
    // Only a device that is closed or lost refuses it, and that fails the operation too.
    SubmitStep(*queue_.scheduler->CreateQueue(LogicalQueue::Owner::kUser), std::move(step), before)
        .IgnoreError();
    return absl::OkStatus();
  }

  // Withdraws the call unless it has succeeded.
  absl::Status Settle(absl::Status status) const {
    if (status.ok()) return status;
    if (call_ != 0) log_.Add(format::Withdraw{call_});
    for (const Point& point : submit_.order.signal) {
      objects_.Join(point.semaphore)->Retract(point.value);
    }
    return status;
  }

  const Objects& objects_;
  Log& log_;
  const call::Submit& submit_;
  const Layer::Next next_;
  LogicalQueue& queue_;
  LoggedQueue& logged_;
  std::unique_lock<std::recursive_mutex> lock_;
  Uses uses_;
  Translator translator_;
  Id call_ = log_.NewId();
  std::vector<format::Point> wait_;
  std::vector<format::Point> signal_;
  std::shared_ptr<Turn> turn_;
};

}  // namespace

absl::Status CaptureSubmit(const Objects& objects, const call::Submit& submit, Layer::Next next) {
  return std::visit(Submission(objects, submit, next), submit.operation);
}

// Other threads may submit while this one waits, so the replay waits for a mark, not for the queue.
absl::Status CaptureFinish(const Objects& objects, const call::FinishQueue& finish,
                           Layer::Next next) {
  Log& log = *objects.log();
  LoggedQueue& queue = *objects.Of<LoggedQueue>(finish.queue);
  format::Point mark = {queue.marks.id(), 0};
  {
    const std::scoped_lock lock(queue.mutex);
    const bool is_new = std::exchange(queue.submitted_since_mark, false);
    mark.value = is_new ? ++queue.last_mark : queue.last_mark;
    if (is_new) log.Add(format::Submit{0, queue.name.id(), format::Barrier(), {}, {mark}});
  }
  log.Flush();
  absl::Status status = next(finish);
  if (status.ok() && queue.awaited_mark != mark.value) {
    log.Add(format::Wait{mark});
    queue.awaited_mark = mark.value;
  }
  log.Flush();
  return status;
}

template <typename Entry>
absl::Status LogContents(Log& log, Id id, const Buffer& buffer) {
  if (buffer.size_bytes() == 0) return absl::OkStatus();
  HALYARD_ASSIGN_OR_RETURN(const Buffer pinned, Pin(buffer));
  return StreamOut(pinned, [&](std::span<std::byte> piece, uint64_t offset_bytes) {
    log.AddBytes<Entry>(id, buffer.offset_bytes() + offset_bytes, piece);
    return absl::OkStatus();
  });
}

template absl::Status LogContents<format::Store>(Log& log, Id id, const Buffer& buffer);

}  // namespace halyard::internal::capturing
