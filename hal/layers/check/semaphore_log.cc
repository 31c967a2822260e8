#include "hal/layers/check/semaphore_log.h"

#include <utility>

#include "hal/core/scheduling/semaphore_state.h"
#include "hal/layers/check/queue_checker.h"

namespace halyard::internal::check {
namespace {

struct AttachedLog : Attachment {
  ~AttachedLog() override {
    driver::MutexLock lock(check_mutex);
    log.reset();
  }

  std::shared_ptr<SemaphoreLog> log;
};

}  // namespace

const std::shared_ptr<SemaphoreLog>& SemaphoreLog::Of(const Semaphore& semaphore) {
  SemaphoreState& state = *Access::state(semaphore);
  std::shared_ptr<SemaphoreLog>& log = State::Get().Attach<AttachedLog>(state.attachments).log;
  if (!log) log = std::make_shared<SemaphoreLog>(state.timeline);
  return log;
}

SemaphoreLog::SemaphoreLog(std::shared_ptr<Timeline> timeline) : timeline_(std::move(timeline)) {
  state_.semaphores.insert(this);
  driver::MutexLock lock(scheduling_mutex);
  signals_.Add(timeline_->value(), VectorClock(), state_.clocks);
}

SemaphoreLog::~SemaphoreLog() {
  MarkUncheckedWaitsSeen();
  state_.semaphores.erase(this);
}

void SemaphoreLog::HostWillSignal(uint64_t value) {
  if (!NativeScope::CheckOutside().ok()) return;
  {
    driver::MutexLock lock(scheduling_mutex);
    if (timeline_->Reached(value) || !timeline_->failure().ok()) return;
  }
  std::vector<QueueChecker*> ready;
  Add(value, VectorClock(), ready);
  QueueChecker::Resume(ready);
}

void SemaphoreLog::MarkValueSeen(uint64_t value) {
  VisitClock(value,
             [this](const VectorClock& clock) HALYARD_CHECKING { state_.clocks.MarkSeen(clock); });
}

void SemaphoreLog::MarkUncheckedWaitsSeen() {
  uint64_t value = 0;
  {
    driver::MutexLock lock(scheduling_mutex);
    if (timeline_->submitted_waits <= checked_waits) return;
    value = timeline_->value();
  }
  MarkValueSeen(value);
}

bool SemaphoreLog::HasFailedWith(const absl::Status& error) const {
  driver::MutexLock lock(scheduling_mutex);
  return timeline_->failure().status() == error;
}

bool SemaphoreLog::IsSignalled(uint64_t value) const {
  if (signals_.Reach(value)) return true;
  driver::MutexLock lock(scheduling_mutex);
  return timeline_->Reached(value) || timeline_->FindIssued(value) != nullptr;
}

// If no known signal reaches `value`, a `Call` signalled it, which like the host adds no order.
void SemaphoreLog::VisitClock(uint64_t value,
                              absl::FunctionRef<void(const VectorClock&)> visit) const {
  bool has_unchecked_signals = false;
  {
    driver::MutexLock lock(scheduling_mutex);
    has_unchecked_signals = timeline_->submitted_signals > checked_signals;
  }
  // A queue that is not checked may have waited for anything.
  if (has_unchecked_signals) return visit(state_.clocks.AllWork());
  if (const VectorClock* clock = signals_.ClockOf(value)) visit(*clock);
}

void SemaphoreLog::Add(uint64_t value, const VectorClock& clock,
                       std::vector<QueueChecker*>& ready) {
  signals_.Add(value, clock, state_.clocks);
  while (!waiting.empty() && waiting.begin()->first <= value) {
    ready.push_back(waiting.begin()->second);
    ready.back()->Unblock();
  }
}

}  // namespace halyard::internal::check
