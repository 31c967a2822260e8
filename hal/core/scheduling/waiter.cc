#include "hal/core/scheduling/waiter.h"

#include <utility>

#include "hal/core/scheduling/deadlock.h"
#include "hal/core/scheduling/hardware_queue.h"
#include "hal/core/scheduling/timeline.h"

namespace halyard::internal {
namespace {

void ExpediteIfIssued(const TimelinePoint& point) HALYARD_SCHEDULING {
  if (const Timeline::Issued* signal = point.timeline->FindIssued(point.value)) {
    signal->hardware->Expedite(signal->ticket);
  }
}

}  // namespace

void Waiter::Subscribe(Timeline& timeline, uint64_t value) {
  Add({&timeline, value}, /*awaited=*/true);
  ++awaited_count_;
}

void Waiter::SubscribeToFailure(Timeline& timeline, uint64_t value) {
  Add({&timeline, value}, /*awaited=*/false);
}

void Waiter::Add(const TimelinePoint& point, bool awaited) {
  Subscription& subscription = count_ < first_.size() ? first_[count_] : further_.emplace_front();
  ++count_;
  subscription.waiter = this;
  subscription.point = point;
  subscription.awaited = awaited;
  point.timeline->waiters_.insert(subscription);
  ExpediteIfIssued(point);
}

void Waiter::Unsubscribe() {
  for (; count_ > 0; --count_) {
    const bool is_further = count_ > first_.size();
    Subscription& subscription = is_further ? further_.front() : first_[count_ - 1];
    auto& waiters = subscription.point.timeline->waiters_;
    if (subscription.is_linked()) waiters.erase(waiters.iterator_to(subscription));
    if (is_further) further_.pop_front();
  }
  awaited_count_ = 0;
  wakes_early_ = false;
}

bool Waiter::OnEvent(SchedulerLock& guard, Subscription& subscription, TimelineEvent event) {
  if (event == TimelineEvent::kFailed) return true;
  if (event == TimelineEvent::kAbandoned) {
    return queue_ != nullptr && (wakes_early_ || IsDeadlocked(guard, *queue_, subscription.point));
  }
  if (mode_ == WaitMode::kAny) {
    if (event == TimelineEvent::kReached) return true;
  } else if (std::exchange(subscription.awaited, false)) {
    if (--awaited_count_ == 0 || wakes_early_) return true;
  }
  if (event == TimelineEvent::kIssued) ExpediteIfIssued(subscription.point);
  return false;
}

void Waiter::Wake(SchedulerLock& guard) {
  if (queue_ != nullptr) return guard.Claim(*queue_);
  Unsubscribe();
  condition_.NotifyOne();
}

void Waiter::Park(driver::Clock::time_point deadline) {
  while (subscribed() && condition_.Wait(scheduling_mutex, deadline)) {
  }
  Unsubscribe();
}

}  // namespace halyard::internal
