#include "hal/layers/check/semaphore_log.h"

#include <utility>

#include "hal/core/scheduling/semaphore_state.h"
#include "hal/layers/check/track.h"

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
  signals_.Add(timeline_->value(), Clock(), state_.lanes);
}

SemaphoreLog::~SemaphoreLog() {
  SeeUncheckedWaits();
  state_.semaphores.erase(this);
}

void SemaphoreLog::HostWillSignal(uint64_t value) {
  if (!NativeScope::CheckOutside().ok()) return;
  {
    driver::MutexLock lock(scheduling_mutex);
    if (timeline_->Reached(value) || !timeline_->failure().ok()) return;
  }
  std::vector<Track*> ready;
  Add(value, Clock(), ready);
  Track::Resume(ready);
}

void SemaphoreLog::HostSees(uint64_t value) {
  VisitClock(value, [this](const Clock& clock) HALYARD_CHECKING { state_.lanes.See(clock); });
}

void SemaphoreLog::SeeUncheckedWaits() {
  uint64_t value = 0;
  {
    driver::MutexLock lock(scheduling_mutex);
    if (timeline_->submitted_waits <= checked_waits) return;
    value = timeline_->value();
  }
  HostSees(value);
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

// A value that no known signal reaches is a `Call`'s, which like the host's adds nothing.
void SemaphoreLog::VisitClock(uint64_t value, absl::FunctionRef<void(const Clock&)> visit) const {
  bool has_unchecked_signals = false;
  {
    driver::MutexLock lock(scheduling_mutex);
    has_unchecked_signals = timeline_->submitted_signals > checked_signals;
  }
  // A queue that is not checked may have waited for anything.
  if (has_unchecked_signals) return visit(state_.lanes.Everything());
  if (const Clock* clock = signals_.ClockOf(value)) visit(*clock);
}

void SemaphoreLog::Add(uint64_t value, const Clock& clock, std::vector<Track*>& ready) {
  signals_.Add(value, clock, state_.lanes);
  while (!waiting.empty() && waiting.begin()->first <= value) {
    ready.push_back(waiting.begin()->second);
    ready.back()->Unblock();
  }
}

}  // namespace halyard::internal::check
