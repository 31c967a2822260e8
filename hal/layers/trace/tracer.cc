// The layer behind `?trace=FILE`.

#include <unistd.h>

#include <atomic>
#include <deque>
#include <utility>

#include "hal/core/base/access.h"
#include "hal/core/commands/command_buffer_state.h"
#include "hal/core/memory/storage.h"
#include "hal/core/queue/device_state.h"
#include "hal/core/scheduling/semaphore_state.h"
#include "hal/layers/builtin.h"
#include "hal/layers/trace/operation.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace trace {
namespace {

// Work may outlive the semaphore's handles, so it shares ownership of the history.
struct SemaphoreLog : Attachment {
  explicit SemaphoreLog(std::string name)
      : history(std::make_shared<SignalHistory>(std::move(name))) {}

  const std::shared_ptr<SignalHistory> history;
};

// A visitor that formats an operation's details as the JSON arguments of its slice.
struct Arguments {
  static std::string Labelled(const char* key, const std::string& label) {
    return label.empty() ? "" : absl::StrCat("\"", key, "\":", JsonText(label));
  }
  static std::string Sized(const char* key, uint64_t size_bytes, const std::string& label) {
    return absl::StrCat("\"", key, "\":", size_bytes, label.empty() ? "" : ",",
                        Labelled("buffer", label));
  }
  static std::string Moved(const Ref& ref, uint64_t size_bytes = kToEnd) {
    const Buffer& buffer = Access::buffer(ref);
    return Sized("bytes", std::min(size_bytes, buffer.size_bytes()), buffer.label());
  }

  std::string operator()(const call::Fill& c) const { return Moved(c.to); }
  std::string operator()(const call::Copy& c) const {
    return Moved(c.to, Access::buffer(c.from).size_bytes());
  }
  std::string operator()(const call::Upload& c) const { return Moved(c.to, c.from.size()); }
  std::string operator()(const call::Download& c) const { return Moved(c.from, c.to.size()); }
  std::string operator()(const call::DownloadAsync& c) const { return Moved(c.from, c.to.size()); }
  std::string operator()(const call::Read& c) const { return Moved(c.to); }
  std::string operator()(const call::Write& c) const { return Moved(c.from); }
  std::string operator()(const call::Dispatch& c) const {
    const std::string label = Labelled("label", c.launch.label);
    const std::string kernel = Labelled("kernel", c.kernel.info().name);
    return absl::StrCat(kernel, kernel.empty() || label.empty() ? "" : ",", label);
  }
  std::string operator()(const call::Execute& c) const {
    return Labelled("commands", c.commands.label());
  }
  std::string operator()(const call::AllocateInOrder& c) const {
    return Sized("size_bytes", c.size_bytes, c.options.label);
  }
  std::string operator()(const call::Free& c) const {
    return Sized("size_bytes", c.buffer.size_bytes(), c.buffer.label());
  }
  std::string operator()(const auto& /*other*/) const { return ""; }
};

class Tracer final : public Layer {
 public:
  explicit Tracer(std::unique_ptr<OutputFile> file) : Layer(kTraceRank), writer_(std::move(file)) {}

  absl::Status Start(const Device& device) {
    writer_.NameProcess(0, "host");
    for (const auto& physical : Access::state(device)->physical) {
      DeviceLog& log = devices_.emplace_back(writer_, *physical);
      writer_.NameProcess(log.process,
                          absl::StrCat(physical->info().uri, " ", physical->info().name));
      physical_.push_back(physical);
      if (!physical->info().capabilities.timestamps) continue;
      HALYARD_RETURN_IF_ERROR(Calibrate(device, physical->affinity(), log));
    }
    device.Trim();
    return writer_.Flush();
  }

  absl::Status Intercept(const call::Call& call, Next next) override {
    // These calls are not traced, since writing their events would take far longer than they do.
    if (std::holds_alternative<call::Record>(call) || std::holds_alternative<call::Expose>(call)) {
      return next();
    }
    const TrackTime start = {{0, static_cast<uint64_t>(gettid())}, writer_.Now()};
    absl::Status status =
        std::visit([&](const auto& kind) { return Pass(kind, next, start); }, call);
    if (status.ok()) std::visit([&](const auto& kind) { FollowNewBuffer(kind); }, call);
    const int64_t end_ns = writer_.Now() + 1;
    const std::string error = status.ok() ? "" : Arguments::Labelled("error", status.ToString());
    writer_.Slice(start.track, start.time_ns, end_ns, Describe("host", call::NameOf(call), error));
    if (std::holds_alternative<call::Close>(call) && !CallbackScope::active()) {
      status.Update(writer_.Close());
      reported_ = true;
    } else if (MayHaveWaited(call)) {
      // Flush, so that awaited work is in the file even if the process ends without another call.
      const bool reports = std::holds_alternative<call::FinishQueue>(call) && status.ok();
      if (reports) return FlushAndReportOnce();
      writer_.Flush().IgnoreError();
    }
    return status;
  }

  void Detach() override {
    CountMemory();
    writer_.Flush().IgnoreError();
    keeps_file_open_.reset();
  }

  absl::Status AfterFinishAll() override { return FlushAndReportOnce(); }

 private:
  static bool MayHaveWaited(const call::Call& call) {
    const auto* submit = std::get_if<call::Submit>(&call);
    return submit != nullptr ? std::holds_alternative<call::Download>(submit->operation)
                             : std::holds_alternative<call::Wait>(call) ||
                                   std::holds_alternative<call::WaitForWrites>(call) ||
                                   std::holds_alternative<call::FinishQueue>(call);
  }

  absl::Status FlushAndReportOnce() {
    const absl::Status status = writer_.Flush();
    return !status.ok() && !reported_.exchange(true) ? status : absl::OkStatus();
  }

  // A buffer's own calls reach only the layers that have an attachment on it.
  void FollowNewBuffer(const auto& kind) {
    if constexpr (requires { kind.operation; }) {
      std::visit([&](const auto& operation) { FollowNewBuffer(operation); }, kind.operation);
    } else if constexpr (requires { kind.result.memory(); }) {
      Attach<Attachment>(Access::state(kind.result)->attachments);
    }
  }

  // Times a few idle round trips, so that the clocks already agree when the first real work ends.
  absl::Status Calibrate(const Device& device, QueueAffinity affinity, DeviceLog& log) {
    constexpr int kRoundTrips = 8;
    HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue({affinity}));
    HALYARD_ASSIGN_OR_RETURN(const Buffer word,
                             device.Allocate(sizeof(uint64_t), {Memory::kHost, affinity}));
    for (int i = 0; i < kRoundTrips; ++i) {
      const int64_t issued_ns = writer_.Now();
      HALYARD_RETURN_IF_ERROR(queue.Timestamp(word));
      HALYARD_RETURN_IF_ERROR(queue.Finish());
      const uint64_t tick = *reinterpret_cast<const uint64_t*>(word.data());
      driver::MutexLock lock(log.mutex);
      log.clock.Observe(issued_ns, tick, tick, writer_.Now());
    }
    return absl::OkStatus();
  }

  void CountMemory() {
    for (size_t i = 0; i < physical_.size(); ++i) {
      if (const auto device = physical_[i].lock()) devices_[i].CountMemory(*device);
    }
  }

  const std::shared_ptr<SignalHistory>& HistoryOf(const Semaphore& semaphore) {
    const std::string& label = semaphore.label();
    return Attach<SemaphoreLog>(Access::state(semaphore)->attachments,
                                label.empty() ? "semaphore" : label)
        .history;
  }

  std::vector<TracedPoint> Traced(absl::Span<const Point> points) {
    std::vector<TracedPoint> traced;
    for (const Point& point : points) traced.push_back({HistoryOf(point.semaphore), point.value});
    return traced;
  }

  absl::Status Pass(const call::Submit& submit, Next next, const TrackTime& /*start*/) {
    OperationInfo info = {
        .description = Describe("operation", call::NameOf(submit.operation),
                                std::visit(Arguments(), submit.operation)),
        .shows_commands = std::holds_alternative<call::Dispatch>(submit.operation),
        .waits = Traced(submit.order.wait),
        .signals = Traced(submit.order.signal),
        .keeps_file_open = keeps_file_open_};
    if (const auto* execute = std::get_if<call::Execute>(&submit.operation)) {
      info.shows_commands = true;
      const auto& commands = Access::state(execute->commands);
      if (commands) info.commands = commands->attachments.Find<TimedCommands>(*this);
      if (info.commands != nullptr && info.commands->compiled)
        info.commands->compiled->BuildAhead({});
    }
    QueueLog& log = *submit.queue.attachments.Find<QueueLog>(*this);
    submit.observers.Add(Observer::Owner(
        new TracedOperation(submit.queue.scheduler->device(), log, std::move(info))));
    return next();
  }

  absl::Status Pass(const call::CreateQueue& create, Next next, const TrackTime& /*start*/) {
    HALYARD_RETURN_IF_ERROR(next());
    LogicalQueue& queue = *Access::state(create.result);
    const uint64_t number = ++queues_;
    // Viewers treat equal thread ids as one thread across processes. Linux's ids are below this.
    constexpr uint64_t kFirstThread = 1 << 22;
    const QueueLog& log = Attach<QueueLog>(
        queue.attachments, devices_[queue.scheduler->device()->index()], kFirstThread + number);
    writer_.NameTrack(log.track,
                      queue.label.empty() ? absl::StrCat("queue ", number) : queue.label);
    return absl::OkStatus();
  }

  absl::Status Pass(const call::FinishRecording& finish, Next next, const TrackTime& /*start*/) {
    HALYARD_RETURN_IF_ERROR(next());
    CommandBufferState& commands = finish.commands;
    if (commands.one_shot || commands.recording.needs_host() ||
        !commands.device->info().capabilities.timestamps) {
      return absl::OkStatus();
    }
    auto& timed = Attach<TimedCommands>(commands.attachments, *commands.prepared.list);
    if (commands.prepared.compiled) {
      HALYARD_ASSIGN_OR_RETURN(timed.compiled, commands.device->vendor().Compile(timed.timed.list));
    }
    return absl::OkStatus();
  }

  // The signal is recorded first, since the work that it releases may end before the call does.
  absl::Status Pass(const call::Signal& signal, Next next, const TrackTime& start) {
    HistoryOf(signal.semaphore)->Record(signal.value, start);
    return next();
  }

  absl::Status Pass(const call::Wait& wait, Next next, const TrackTime& start) {
    const std::vector<TracedPoint> points = Traced(wait.points);
    HALYARD_RETURN_IF_ERROR(next());
    for (const auto& [history, value] :
         wait.any ? std::span(points).subspan(wait.result, 1) : std::span(points)) {
      if (const std::optional<TrackTime> signal = history->Find(value)) {
        writer_.Arrow(*signal, {start.track, writer_.Now()}, history->NameOf(value));
      }
    }
    CountMemory();
    return absl::OkStatus();
  }

  absl::Status Pass(const auto& /*other*/, Next next, const TrackTime& /*start*/) {
    absl::Status status = next();
    CountMemory();
    return status;
  }

  Writer writer_;
  // Work may go on after `Detach`, so each operation holds a copy. The last copy closes the file.
  std::shared_ptr<void> keeps_file_open_{&writer_, [](Writer* own) { own->Close().IgnoreError(); }};
  // These two lists do not change after `Start`.
  std::deque<DeviceLog> devices_;
  std::vector<std::weak_ptr<PhysicalDevice>> physical_;
  std::atomic<uint64_t> queues_ = 0;
  std::atomic<bool> reported_ = false;
};

}  // namespace
}  // namespace trace

absl::StatusOr<std::shared_ptr<Layer>> CreateTracer(const Device& device, const OutputPath& path) {
  HALYARD_ASSIGN_OR_RETURN(auto file, OutputFile::Create(path));
  auto tracer = std::make_shared<trace::Tracer>(std::move(file));
  HALYARD_RETURN_IF_ERROR(tracer->Start(device));
  return tracer;
}

}  // namespace halyard::internal
