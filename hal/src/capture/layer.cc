// The layer behind `?capture=FILE`. docs/capture.md is its manual.

#include "hal/src/layers/layer.h"

#include <atomic>
#include <bit>
#include <memory>
#include <utility>

#include "hal/src/base/errors.h"
#include "hal/src/capture/objects.h"
#include "hal/src/capture/submit.h"
#include "hal/src/capture/translator.h"
#include "hal/src/commands/command_buffer_state.h"
#include "hal/src/executables/bundle.h"
#include "hal/src/executables/executable_state.h"
#include "hal/src/scheduling/logical_queue.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace capturing {
namespace {

uint32_t CardOf(QueueAffinity affinity) { return std::countr_zero(affinity); }

class CaptureLayer final : public Layer {
 public:
  explicit CaptureLayer(std::shared_ptr<Log> log)
      : Layer(Rank::kCapture), log_(*log), objects_(*this, std::move(log)) {}

  absl::Status Intercept(const call::Call& call, Next next) override {
    // Held work may yet use a mapping, and clears one that the host has not seen.
    const auto* expose = std::get_if<call::Expose>(&call);
    const bool maps = expose != nullptr && expose->what == call::Expose::What::kData;
    if (detached_ && !maps) return next(call);
    return std::visit([&](const auto& kind) { return Handle(kind, next); }, call);
  }

  void Detach() override {
    detached_ = true;
    log_.Close();
  }

 private:
  // What has gone wrong where no error could be given.
  absl::Status Report() {
    HALYARD_RETURN_IF_ERROR(log_.Report());
    driver::MutexLock lock(mutex_);
    return std::exchange(untold_, absl::OkStatus());
  }

  // A caller relies on a wait or a signal having been made, so these report afterwards.
  absl::Status ReportAfter(const absl::Status& status) { return status.ok() ? Report() : status; }

  template <typename Kind>
  absl::Status Handle(const Kind& kind, Next next) {
    HALYARD_RETURN_IF_ERROR(Report());
    return Capture(kind, next);
  }

  absl::Status Handle(const call::FinishQueue& finish, Next next) {
    return ReportAfter(CaptureFinish(objects_, finish, next));
  }

  absl::Status Handle(const call::Wait& wait, Next next) {
    log_.Flush();  // What it waits for may be what ends the process.
    const absl::Status status = next(wait);
    for (size_t i = 0; i < wait.points.size(); ++i) {
      const bool reached = status.ok() && (!wait.any || i == wait.result);
      Observe(wait.points[i].semaphore, reached ? wait.points[i].value : 0);
    }
    log_.Flush();
    return ReportAfter(status);
  }

  absl::Status Handle(const call::WaitForWrites& wait, Next next) {
    return ReportAfter(next(wait));
  }

  absl::Status Handle(const call::Query& query, Next next) {
    const absl::Status status = next(query);
    Observe(query.semaphore, status.ok() ? query.result : 0);
    log_.Flush();
    return ReportAfter(status);
  }

  absl::Status Handle(const call::Signal& signal, Next next) {
    const std::shared_ptr<LoggedTimeline> timeline = objects_.Join(signal.semaphore);
    const Id call = log_.NewId();
    timeline->Promise(signal.value);
    log_.Add(format::Signal{call, {timeline->id(), signal.value}});
    const absl::Status status = next(signal);
    if (!status.ok()) {
      log_.Add(format::Withdraw{call});
      timeline->Retract(signal.value);
    }
    return ReportAfter(status);
  }

  absl::Status Handle(const call::Fail& fail, Next next) {
    const absl::Status status = next(fail);
    Observe(fail.semaphore, 0);
    return ReportAfter(status);
  }

  absl::Status Handle(const call::Close& close, Next next) {
    log_.Flush();
    const absl::Status status = next(close);
    log_.Add(format::End());  // The process may exit without releasing the device.
    log_.Flush();
    return ReportAfter(status);
  }

  absl::Status Handle(const call::Trim& trim, Next next) {
    log_.Add(format::Trim());
    return next(trim);
  }

  absl::Status Handle(const call::Expose& expose, Next next) {
    if (expose.what == call::Expose::What::kData) {
      HALYARD_RETURN_IF_ERROR(next(expose));
      objects_.Of<LoggedBuffer>(expose.buffer)->mapping->Expose(expose.buffer);
      return absl::OkStatus();
    }
    const std::string buffer = Labelled("a buffer", expose.buffer.label());
    if (expose.what == call::Expose::What::kForeignWrite) {
      return Unrecordable("another device's write to " + buffer);
    }
    driver::MutexLock lock(mutex_);
    untold_ = Unrecordable("raw addresses, so address() or native() of " + buffer + " gave 0");
    return untold_;
  }

  void Observe(const Semaphore& semaphore, uint64_t value) const {
    if (const auto* known = objects_.Of<LoggedSemaphore>(semaphore))
      known->timeline->Observe(value);
  }

  absl::Status Capture(const call::Submit& submit, Next next) const {
    return CaptureSubmit(objects_, submit, next);
  }

  absl::Status Capture(const call::CreateQueue& create, Next next) const {
    HALYARD_RETURN_IF_ERROR(next(create));
    Name name(objects_.log());
    log_.Add(format::CreateQueue{name.id(), CardOf(create.result.affinity()),
                                 Shortened(create.options.label)});
    objects_.Add<LoggedQueue>(Access::state(create.result)->attachments, std::move(name),
                              Name::OfNewSemaphore(objects_.log()));
    return absl::OkStatus();
  }

  absl::Status Capture(const call::Allocate& allocate, Next next) const {
    HALYARD_RETURN_IF_ERROR(next(allocate));
    AddBuffer(allocate.result, /*skew_bytes=*/0);
    return absl::OkStatus();
  }

  absl::Status Capture(const call::Import& import, Next next) const {
    const auto* memory = std::get_if<std::span<std::byte>>(&import.memory);
    if (memory == nullptr) return Unrecordable("ImportNative, whose memory other libraries write");
    HALYARD_RETURN_IF_ERROR(next(import));
    const auto skew_bytes = reinterpret_cast<uintptr_t>(memory->data()) % kAllocationAlignment;
    AddBuffer(import.result, static_cast<uint8_t>(skew_bytes)).mapping->Expose(import.result);
    return absl::OkStatus();
  }

  LoggedBuffer& AddBuffer(const Buffer& buffer, uint8_t skew_bytes) const {
    Name name(objects_.log());
    const format::Allocation allocation = {name.id(), buffer.size_bytes(),
                                           buffer.memory() == Memory::kHost,
                                           Shortened(buffer.label())};
    log_.Add(format::CreateBuffer{allocation, CardOf(buffer.affinity()), skew_bytes});
    return objects_.Add<LoggedBuffer>(Access::state(buffer)->attachments, std::move(name), buffer);
  }

  absl::Status Capture(const call::LoadExecutable& load, Next next) const {
    static_assert(kMaxExecutableBytes <= format::kMaxExecutableBytes);
    HALYARD_RETURN_IF_ERROR(next(load));
    Name name(objects_.log());
    for (uint64_t start = 0; start < load.bytes.size(); start += format::kPieceBytes) {
      log_.Add(format::Code{name.id(), Log::PieceAt(load.bytes, start)});
    }
    log_.Add(format::LoadExecutable{name.id()});
    objects_.Add<LoggedExecutable>(Access::state(load.result)->attachments, std::move(name));
    return absl::OkStatus();
  }

  absl::Status Capture(const call::FindKernel& find, Next next) const {
    HALYARD_RETURN_IF_ERROR(next(find));
    if (objects_.Of<LoggedKernel>(find.result) != nullptr) return absl::OkStatus();
    auto& executable = *objects_.Find<LoggedExecutable>(find.executable.attachments);
    Name name(objects_.log());
    format::FindKernel entry = {name.id(), executable.name.id(), std::string(find.name), {}};
    Uses none;
    Translator translator(objects_, kAnyAffinity, none);
    for (const Constant& constant : find.options.constants) {
      entry.constants.push_back({constant.id, translator.BytesOf(constant.value)});
    }
    log_.Add(entry);
    objects_.Add<LoggedKernel>(Access::state(find.result)->attachments, std::move(name),
                               executable);
    return absl::OkStatus();
  }

  absl::Status Capture(const call::FindGlobal& find, Next next) const {
    HALYARD_RETURN_IF_ERROR(next(find));
    const Buffer& global = find.result;
    if (objects_.Of<LoggedBuffer>(global) != nullptr) return absl::OkStatus();
    const auto& executable = *objects_.Find<LoggedExecutable>(find.executable.attachments);
    Name name(objects_.log());
    log_.Add(format::FindGlobal{name.id(), executable.name.id(), CardOf(global.affinity()),
                                std::string(find.name)});
    // Later contents are results, which the replay has to bring about by itself.
    if (!executable.dispatched) {
      HALYARD_RETURN_IF_ERROR(LogContents<format::Store>(log_, name.id(), global));
    }
    objects_.Add<LoggedBuffer>(Access::state(global)->attachments, std::move(name), global);
    return absl::OkStatus();
  }

  absl::Status Capture(const call::Record& record, Next next) const {
    LoggedCommands& commands = Join(record.commands);
    Translator translator(objects_, record.commands.device->affinity(), commands.uses);
    format::Command command = std::visit<format::Command>(translator, record.command);
    HALYARD_RETURN_IF_ERROR(translator.status());
    HALYARD_RETURN_IF_ERROR(next(record));
    log_.Add(format::Record{commands.name.id(), std::move(command)});
    return absl::OkStatus();
  }

  absl::Status Capture(const call::FinishRecording& finish, Next next) const {
    HALYARD_RETURN_IF_ERROR(next(finish));
    log_.Add(format::EndCommands{Join(finish.commands).name.id()});
    return absl::OkStatus();
  }

  LoggedCommands& Join(CommandBufferState& state) const {
    if (auto* known = objects_.Find<LoggedCommands>(state.attachments)) return *known;
    Name name(objects_.log());
    log_.Add(format::BeginCommands{name.id(), CardOf(state.device->affinity()), state.one_shot,
                                   Shortened(state.label)});
    return objects_.Add<LoggedCommands>(state.attachments, std::move(name));
  }

  Log& log_;
  const Objects objects_;
  std::atomic<bool> detached_ = false;
  driver::Mutex mutex_;
  absl::Status untold_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace
}  // namespace capturing

absl::StatusOr<std::shared_ptr<Layer>> CreateCapture(const Device& device,
                                                     const std::string& path) {
  capture::format::Begin begin;
  for (uint32_t card = 0; card < device.physical_device_count(); ++card) {
    begin.cards.push_back(device.info(AffinityOf(card)).uri);
  }
  HALYARD_ASSIGN_OR_RETURN(auto log, capturing::Log::Create(path, begin));
  return std::make_shared<capturing::CaptureLayer>(std::move(log));
}

}  // namespace halyard::internal
