// `?check=1`: the calls of one device.

#include "hal/src/layers/layer.h"

#include <atomic>
#include <bit>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/check/operands.h"
#include "hal/src/check/state.h"
#include "hal/src/check/summary.h"
#include "hal/src/check/track.h"
#include "hal/src/commands/command_buffer_state.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace check {
namespace {

class Checker final : public Layer {
 public:
  Checker() : Layer(Rank::kCheck) {}

  absl::Status Intercept(const call::Call& call, Next next) override {
    return std::visit([&](const auto& kind) { return On(kind, [&] { return next(call); }); }, call);
  }

  void Detach() override { SeeEverythingEnd(); }

  // Work that has been judged waits for no missing signal, so all of it has ended.
  absl::Status AfterFinishAll() override {
    driver::MutexLock lock(scheduling_mutex);
    state_.lanes.See(state_.lanes.Everything());
    return absl::OkStatus();
  }

 private:
  // `proceed` passes the call on.
  absl::Status On(const auto& /*call*/, auto proceed) { return proceed(); }

  absl::Status On(const call::Record& record, auto proceed) {
    HALYARD_RETURN_IF_ERROR(proceed());
    return SummaryOf(record.commands).Add(record);
  }

  absl::Status On(const call::FinishRecording& finish, auto proceed) {
    if (!finish.commands.one_shot) SummaryOf(finish.commands).PrepareForReplay();
    return proceed();
  }

  absl::Status On(const call::Submit& submit, auto proceed) {
    const CallInProgress in_progress(submit);
    absl::Status status = proceed();
    if (std::holds_alternative<call::Download>(submit.operation)) {
      SeeIfEnded(submit.queue, in_progress.sequence());
    }
    if (!absl::IsFailedPrecondition(status) || in_progress.reached_track()) return status;
    return NameFrees(submit, status);
  }

  // The core itself refuses a buffer whose `Free` has been issued, but cannot say which that was.
  absl::Status NameFrees(const call::Submit& submit, const absl::Status& refusal) {
    const call::Operation& operation = submit.operation;
    const uint32_t card = std::countr_zero(submit.queue.affinity());
    std::string message(refusal.message());
    const auto add = [&](const Ref& ref, auto... /*use*/) {
      Storage* storage = Access::state(Access::buffer(ref)).get();
      if (storage == nullptr) return;
      const Region& region = state_.RegionOf(*storage);
      driver::MutexLock lock(scheduling_mutex);
      if (region.stage != Region::Stage::kFreed) return;
      absl::StrAppend(&message, "; ", Labelled("the buffer", region.label), " had its ",
                      region.stage_owner);
    };
    std::visit([&](const auto& kind) { ForEachOperand(kind, card, add); }, operation);
    if (const auto* execute = std::get_if<call::Execute>(&operation)) {
      for (const Ref& binding : execute->bindings) add(binding);
    }
    return absl::FailedPreconditionError(message);
  }

  absl::Status On(const call::FinishQueue& finish, auto proceed) {
    uint64_t sequence = 0;
    {
      driver::MutexLock lock(scheduling_mutex);
      sequence = Access::state(finish.queue)->submitted;
    }
    absl::Status status = proceed();
    SeeIfEnded(finish.queue, sequence);
    return status;
  }

  absl::Status On(const call::Close& /*close*/, auto proceed) {
    absl::Status status = proceed();
    SeeEverythingEnd();
    return status;
  }

  absl::Status On(const call::CreateQueue& create, auto proceed) {
    HALYARD_RETURN_IF_ERROR(proceed());
    LogicalQueue& queue = *Access::state(create.result);
    const uint64_t number = ++queue_count_;
    const std::string name =
        queue.label.empty() ? absl::StrCat("queue ", number) : Labelled("queue", queue.label);
    queue.referee = &state_.Attach<Track>(queue.attachments, queue, name, this);
    return absl::OkStatus();
  }

  absl::Status On(const call::Allocate& allocate, auto proceed) {
    HALYARD_RETURN_IF_ERROR(proceed());
    Storage& storage = *Access::state(allocate.result);
    Region& region = state_.RegionOf(storage);
    region.exposed = false;
    if (storage.memory() == Memory::kHost && allocate.size_bytes != 0) {
      region.claim = Locate(region, reinterpret_cast<uintptr_t>(storage.location().data),
                            allocate.size_bytes, AddressClaim::Origin::kAllocated);
    }
    return absl::OkStatus();
  }

  absl::Status On(const call::Import& import, auto proceed) {
    // The claim has to end before the owner hears that it may import the memory anew.
    const auto claim = std::make_shared<std::unique_ptr<AddressClaim>>();
    import.options.release = [claim, release = std::move(import.options.release)]() mutable {
      claim->reset();
      if (release) release();
    };
    HALYARD_RETURN_IF_ERROR(proceed());
    if (import.result.size_bytes() == 0) return absl::OkStatus();
    const auto* native = std::get_if<NativeBuffer>(&import.memory);
    const uint64_t address = native != nullptr
                                 ? native->address
                                 : reinterpret_cast<uintptr_t>(std::get<0>(import.memory).data());
    *claim = Locate(state_.RegionOf(*Access::state(import.result)), address,
                    import.result.size_bytes(), AddressClaim::Origin::kImported);
    return absl::OkStatus();
  }

  // The calls of a buffer reach `State` only once it has a region.
  absl::Status On(const call::FindGlobal& find, auto proceed) {
    HALYARD_RETURN_IF_ERROR(proceed());
    state_.RegionOf(*Access::state(find.result));
    return absl::OkStatus();
  }

  std::unique_ptr<AddressClaim> Locate(Region& region, uint64_t address, uint64_t size_bytes,
                                       AddressClaim::Origin origin) {
    region.shadow = &state_.addresses;
    region.base = address;
    return std::make_unique<AddressClaim>(region.InShadow({0, size_bytes}), origin);
  }

  Summary& SummaryOf(CommandBufferState& commands) {
    return state_.Attach<Summary>(commands.attachments, commands);
  }

  static void SeeIfEnded(const Queue& handle, uint64_t sequence) {
    const LogicalQueue& queue = *Access::state(handle);
    driver::MutexLock lock(scheduling_mutex);
    if (sequence != 0 && queue.progress.Reached(sequence)) {
      static_cast<Track*>(queue.referee)->HostSees(sequence);
    }
  }

  void SeeEverythingEnd() {
    if (CallbackScope::active()) return;  // Nothing has been waited for.
    driver::MutexLock lock(scheduling_mutex);
    state_.lanes.SeeDevice(this);
  }

  State& state_ = State::Start();
  std::atomic<uint64_t> queue_count_ = 0;
};

}  // namespace
}  // namespace check

absl::StatusOr<std::shared_ptr<Layer>> CreateChecker(const Device& /*device*/) {
  return std::make_shared<check::Checker>();
}

}  // namespace halyard::internal
