// The layer behind `?capture=FILE`. docs/capture.md is its manual.

#include <atomic>
#include <bit>
#include <memory>
#include <utility>

#include "hal/core/base/errors.h"
#include "hal/core/commands/command_buffer_state.h"
#include "hal/core/executables/bundle.h"
#include "hal/core/executables/executable_state.h"
#include "hal/core/scheduling/logical_queue.h"
#include "hal/layers/builtin.h"
#include "hal/layers/capture/objects.h"
#include "hal/layers/capture/submit.h"
#include "hal/layers/capture/translator.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace capturing {
namespace {

uint32_t CardOf(QueueAffinity affinity) { return std::countr_zero(affinity); }

class CaptureLayer final : public Layer {
 public:
  explicit CaptureLayer(std::shared_ptr<Log> log)
      : Layer(kCaptureRank), log_(*log), objects_(*this, log), pool_(std::move(log)) {}

  absl::Status Intercept(const call::Call& call, Next next) override {
    // `data()` is tracked even after `Detach`: held work may yet use the memory, and would clear it
    // if it were not marked as exposed.
    const auto* expose = std::get_if<call::Expose>(&call);
    const bool maps = expose != nullptr && expose->kind == call::Expose::Kind::kData;
    if (detached_ && !maps) return next();
    return std::visit([&](const auto& kind) { return Handle(kind, next); }, call);
  }

  void Detach() override {
    detached_ = true;
    log_.End();
    pool_.Detach();
  }

  absl::Status AfterFinishAll() override {
    log_.FlushComplete();
    return log_.Report();
  }

 private:
  // Returns any error that occurred where no call could return it.
  absl::Status Report() {
    HALYARD_RETURN_IF_ERROR(log_.Report());
    driver::MutexLock lock(mutex_);
    return std::exchange(unreported_, absl::OkStatus());
  }

  // Callers rely on a wait or a signal being carried out, so those calls report errors afterwards.
  absl::Status ReportAfter(const absl::Status& status) { return status.ok() ? Report() : status; }

  template <typename Kind>
  absl::Status Handle(const Kind& kind, Next next) {
    HALYARD_RETURN_IF_ERROR(Report());
    return Capture(kind, next);
  }

  // The replay waits for whatever has ended by this point, so a wait needs no entry of its own.
  absl::Status HandleWait(Next next) {
    log_.Flush();  // The awaited work may crash the process.
    const absl::Status status = next();
    pool_.LogEnds();  // `WaitForWrites` may return before the observers' `End`.
    log_.Flush();
    return ReportAfter(status);
  }
  absl::Status Handle(const call::FinishQueue& /*wait*/, Next next) { return HandleWait(next); }
  absl::Status Handle(const call::Wait& /*wait*/, Next next) { return HandleWait(next); }
  absl::Status Handle(const call::WaitForWrites& /*wait*/, Next next) { return HandleWait(next); }
  absl::Status Handle(const call::Query& /*query*/, Next next) { return HandleWait(next); }

  // A host signal is logged later, with the first operation that it releases.
  absl::Status Handle(const call::Signal& /*signal*/, Next next) { return ReportAfter(next()); }

  absl::Status Handle(const call::Fail& fail, Next next) {
    const absl::Status status = next();
    if (status.ok()) pool_.NoteFailure(fail.error);
    return ReportAfter(status);
  }

  absl::Status Handle(const call::Close& /*close*/, Next next) {
    log_.Flush();
    const absl::Status status = next();
    log_.End();
    return ReportAfter(status);
  }

  absl::Status Handle(const call::Trim& /*trim*/, Next next) {
    log_.Add(format::Trim());
    return next();
  }

  absl::Status Handle(const call::Expose& expose, Next next) {
    if (expose.kind == call::Expose::Kind::kData) {
      HALYARD_RETURN_IF_ERROR(next());
      return Map(expose.buffer);
    }
    const std::string buffer = Labelled("a buffer", expose.buffer.label());
    if (expose.kind == call::Expose::Kind::kForeignWrite) {
      return Unrecordable("another device's write to " + buffer);
    }
    driver::MutexLock lock(mutex_);
    unreported_ = Unrecordable("raw addresses, so address() or native() of " + buffer + " gave 0");
    return unreported_;
  }

  // Marks `buffer` as exposed. Fails if it has no memory now, even if it is about to get some.
  absl::Status Map(const Buffer& buffer) {
    Mapping& mapping = *objects_.Of<LoggedBuffer>(buffer)->mapping;
    HALYARD_ASSIGN_OR_RETURN(const Buffer pinned, Pin(buffer));
    if (mapping.Expose(pinned)) {
      objects_.host_memory().AddAllocation(Access::state(pinned), mapping.size_bytes());
    }
    return absl::OkStatus();
  }

  absl::Status Capture(const call::Submit& submit, Next next) {
    return CaptureSubmit(objects_, pool_, submit, next);
  }

  absl::Status Capture(const call::CreateQueue& create, Next next) const {
    HALYARD_RETURN_IF_ERROR(next());
    ScopedId id(objects_.log());
    log_.Add(format::CreateQueue{
        id.value(), CardOf(create.result.affinity()), Shortened(create.options.label),
        static_cast<uint8_t>(create.options.role), static_cast<uint8_t>(create.options.priority)});
    objects_.Add<LoggedQueue>(Access::state(create.result)->attachments, std::move(id),
                              ScopedId::OfNewSemaphore(objects_.log()));
    return absl::OkStatus();
  }

  absl::Status Capture(const call::Allocate& allocate, Next next) const {
    HALYARD_RETURN_IF_ERROR(next());
    AddBuffer(allocate.result, /*host_address=*/0, allocate.result.size_bytes());
    return absl::OkStatus();
  }

  absl::Status Capture(const call::Import& import, Next next) {
    const auto* memory = std::get_if<std::span<std::byte>>(&import.memory);
    if (memory == nullptr) return Unrecordable("ImportNative, whose memory other libraries write");
    const auto address = reinterpret_cast<uintptr_t>(memory->data());
    if (objects_.host_memory().FindAllocation(address, memory->size()) != 0) {
      return Unrecordable("an import of memory that the device has allocated; use that buffer");
    }
    HALYARD_RETURN_IF_ERROR(next());
    AddBuffer(import.result, address, *memory, objects_.host_memory().imported());
    return absl::OkStatus();
  }

  template <typename... MappingArguments>
  void AddBuffer(const Buffer& buffer, uint64_t host_address,
                 const MappingArguments&... arguments) const {
    const auto id = std::make_shared<const ScopedId>(objects_.log());
    const format::Allocation allocation = {id->value(), buffer.size_bytes(),
                                           buffer.memory() == Memory::kHost,
                                           Shortened(buffer.label())};
    const auto skew_bytes = static_cast<uint8_t>(host_address % kAllocationAlignment);
    log_.Add(format::CreateBuffer{allocation, CardOf(buffer.affinity()), skew_bytes, host_address});
    objects_.Add<LoggedBuffer>(Access::state(buffer)->attachments, id, buffer.memory(),
                               arguments...);
  }

  absl::Status Capture(const call::LoadExecutable& load, Next next) const {
    static_assert(kMaxExecutableBytes <= format::kMaxExecutableBytes);
    HALYARD_RETURN_IF_ERROR(next());
    ScopedId id(objects_.log());
    for (uint64_t start = 0; start < load.bytes.size(); start += format::kPieceBytes) {
      log_.Add(format::Code{id.value(), Log::PieceAt(load.bytes, start)});
    }
    log_.Add(format::LoadExecutable{id.value()});
    objects_.Add<LoggedExecutable>(Access::state(load.result)->attachments, std::move(id));
    return absl::OkStatus();
  }

  absl::Status Capture(const call::FindKernel& find, Next next) const {
    HALYARD_RETURN_IF_ERROR(next());
    if (objects_.Of<LoggedKernel>(find.result) != nullptr) return absl::OkStatus();
    auto& executable = *objects_.Find<LoggedExecutable>(find.executable.attachments);
    ScopedId id(objects_.log());
    // The structured binding fails to compile once `KernelOptions` has a member that is not logged.
    const auto& [constants, ignore_unknown_constants, subgroup_size, array_lengths,
                 awaits_earlier_work, skips_grid_sync] = find.options;
    format::FindKernel entry = {.kernel = id.value(),
                                .executable = executable.id.value(),
                                .name = std::string(find.name),
                                .constants = {},
                                .ignore_unknown_constants = ignore_unknown_constants,
                                .subgroup_size = subgroup_size,
                                .awaits_earlier_work = awaits_earlier_work,
                                .skips_grid_sync = skips_grid_sync};
    Uses none;
    KeepAlive keep_alive;
    Translator translator(objects_, kAnyAffinity, none, keep_alive);
    for (const Constant& constant : constants) {
      entry.constants.push_back({constant.id, translator.BytesOf(constant.value)});
    }
    for (const auto& [set, binding, length] : array_lengths) {
      entry.array_lengths.push_back({set, binding, length});
    }
    log_.Add(entry);
    objects_.Add<LoggedKernel>(Access::state(find.result)->attachments, std::move(id), executable);
    return absl::OkStatus();
  }

  absl::Status Capture(const call::FindGlobal& find, Next next) const {
    HALYARD_RETURN_IF_ERROR(next());
    const Buffer& global = find.result;
    if (objects_.Of<LoggedBuffer>(global) != nullptr) return absl::OkStatus();
    const auto& executable = *objects_.Find<LoggedExecutable>(find.executable.attachments);
    const auto id = std::make_shared<const ScopedId>(objects_.log());
    log_.Add(format::FindGlobal{id->value(), executable.id.value(), CardOf(global.affinity()),
                                std::string(find.name)});
    // After a dispatch the global's contents are results, which the replay must compute itself.
    if (!executable.dispatched) {
      HALYARD_RETURN_IF_ERROR(LogContents<format::Store>(log_, id->value(), global));
    }
    objects_.Add<LoggedBuffer>(Access::state(global)->attachments, id, global.memory(),
                               global.size_bytes());
    return absl::OkStatus();
  }

  absl::Status Capture(const call::Record& record, Next next) const {
    LoggedCommands& commands = Register(record.commands);
    KeepAlive keep_alive;
    Translator translator(objects_, record.commands.device->affinity(), commands.uses, keep_alive);
    format::Command command = std::visit<format::Command>(translator, record.command);
    HALYARD_RETURN_IF_ERROR(translator.status());
    HALYARD_RETURN_IF_ERROR(next());
    log_.Add(format::Record{commands.id.value(), std::move(command)});
    return absl::OkStatus();
  }

  absl::Status Capture(const call::FinishRecording& finish, Next next) const {
    HALYARD_RETURN_IF_ERROR(next());
    log_.Add(format::EndCommands{Register(finish.commands).id.value()});
    return absl::OkStatus();
  }

  LoggedCommands& Register(CommandBufferState& state) const {
    if (auto* known = objects_.Find<LoggedCommands>(state.attachments)) return *known;
    ScopedId id(objects_.log());
    log_.Add(format::BeginCommands{id.value(), CardOf(state.device->affinity()), state.one_shot,
                                   Shortened(state.label), state.recording.inference() != nullptr,
                                   state.recording.max_threads()});
    return objects_.Add<LoggedCommands>(state.attachments, std::move(id));
  }

  Log& log_;
  const Objects objects_;
  OperationPool pool_;
  std::atomic<bool> detached_ = false;
  driver::Mutex mutex_;
  absl::Status unreported_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace
}  // namespace capturing

absl::StatusOr<std::shared_ptr<Layer>> CreateCapture(const Device& device, const OutputPath& path) {
  capture::format::Begin begin;
  for (uint32_t card = 0; card < device.physical_device_count(); ++card) {
    begin.cards.push_back(device.info(AffinityOf(card)).uri);
  }
  HALYARD_ASSIGN_OR_RETURN(auto log, capturing::Log::Create(path, begin));
  return std::make_shared<capturing::CaptureLayer>(std::move(log));
}

}  // namespace halyard::internal
