// The layer behind `?check=1`, which intercepts the calls of one device.

#include <atomic>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/commands/command_buffer_state.h"
#include "hal/layers/builtin.h"
#include "hal/layers/check/queue_checker.h"
#include "hal/layers/check/state.h"
#include "hal/layers/check/summary.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace check {
namespace {

class CheckLayer final : public Layer {
 public:
  CheckLayer() : Layer(kCheckRank) {}

  absl::Status Intercept(const call::Call& call, Next next) override {
    return std::visit([&](const auto& kind) { return On(kind, next); }, call);
  }

  void Detach() override { MarkDeviceSeen(); }

  // Checked work waits for no missing signal, so all of it has ended by now.
  absl::Status AfterFinishAll() override {
    driver::MutexLock lock(check_mutex);
    state_.clocks.MarkSeen(state_.clocks.AllWork());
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
    HALYARD_RETURN_IF_ERROR(proceed());
    return SummaryOf(finish.commands).Finish();
  }

  absl::Status On(const call::Submit& submit, auto proceed) {
    const CallInProgress in_progress(submit);
    QueueChecker& checker = CheckerOf(submit.queue);
    submit.observers.Add(Observer::Owner(&checker));
    absl::Status status = proceed();
    if (std::holds_alternative<call::Download>(submit.operation)) {
      checker.MarkSeenIfEnded(in_progress.sequence());
    }
    return status;
  }

  absl::Status On(const call::FinishQueue& finish, auto proceed) {
    uint64_t sequence = 0;
    {
      driver::MutexLock lock(scheduling_mutex);
      sequence = finish.queue.submitted;
    }
    absl::Status status = proceed();
    CheckerOf(finish.queue).MarkSeenIfEnded(sequence);
    return status;
  }

  absl::Status On(const call::Close& /*close*/, auto proceed) {
    absl::Status status = proceed();
    MarkDeviceSeen();
    return status;
  }

  absl::Status On(const call::CreateQueue& create, auto proceed) {
    HALYARD_RETURN_IF_ERROR(proceed());
    LogicalQueue& queue = *Access::state(create.result);
    const uint64_t number = ++queue_count_;
    const std::string name =
        queue.label.empty() ? absl::StrCat("queue ", number) : Labelled("queue", queue.label);
    state_.Attach<QueueChecker>(queue.attachments, queue, name, this);
    return absl::OkStatus();
  }

  absl::Status On(const call::Allocate& allocate, auto proceed) {
    HALYARD_RETURN_IF_ERROR(proceed());
    Storage& storage = *Access::state(allocate.result);
    Region& region = state_.RegionOf(storage);
    region.exposed = false;
    if (storage.memory() == Memory::kHost && allocate.result.size_bytes() != 0) {
      region.claim = Locate(region, reinterpret_cast<uintptr_t>(storage.location().data),
                            allocate.result.size_bytes(), AddressClaim::Origin::kAllocated);
    }
    return absl::OkStatus();
  }

  absl::Status On(const call::Import& import, auto proceed) {
    // The claim must end before `release` tells the owner that it may import the memory again.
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

  QueueChecker& CheckerOf(const LogicalQueue& queue) const {
    return *queue.attachments.Find<QueueChecker>(state_);
  }

  void MarkDeviceSeen() {
    if (CallbackScope::active()) return;  // A callback does not wait for the device's work.
    driver::MutexLock lock(check_mutex);
    state_.clocks.MarkDeviceSeen(this);
  }

  State& state_ = State::Start();
  std::atomic<uint64_t> queue_count_ = 0;
};

}  // namespace
}  // namespace check

std::shared_ptr<Layer> CreateChecker() { return std::make_shared<check::CheckLayer>(); }

}  // namespace halyard::internal
