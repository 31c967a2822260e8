#include "hal/core/scheduling/timeline.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace halyard::internal {
namespace {

constexpr uint64_t kEveryValue = std::numeric_limits<uint64_t>::max();

}  // namespace

const Timeline::Issued* Timeline::FindIssued(uint64_t value) const {
  if (issued_.empty() || issued_.back().value < value) return nullptr;
  return std::ranges::lower_bound(issued_.begin() + first_issued_, issued_.end(), value, {},
                                  &Issued::value);
}

const Timeline::Issued* Timeline::FindIssuedBelow(uint64_t value) const {
  const Issued* first = issued_.begin() + first_issued_;
  const Issued* after = std::ranges::lower_bound(first, issued_.end(), value, {}, &Issued::value);
  return after != first ? after - 1 : nullptr;
}

bool Timeline::IsMissing(uint64_t value) const {
  const auto reaches = [value](const Signaller& signaller) {
    return signaller.highest_value >= value;
  };
  return Unsignalled(value) && std::ranges::none_of(signallers_, reaches);
}

void Timeline::NoteIssued(SchedulerLock& guard, const Issued& signal) {
  // A signal below an earlier one is not recorded, since its waiters can wait for the earlier one.
  const uint64_t highest = issued_.empty() ? value_ : std::max(value_, issued_.back().value);
  if (!failure_.ok() || signal.value <= highest) return;
  issued_.push_back(signal);
  NotifyWaiters(guard, TimelineEvent::kIssued, highest, signal.value);
}

void Timeline::Raise(SchedulerLock& guard, uint64_t value) {
  if (!failure_.ok() || Reached(value)) return;
  const uint64_t before = std::exchange(value_, value);
  while (first_issued_ < issued_.size() && issued_[first_issued_].value <= value) ++first_issued_;
  if (2 * first_issued_ >= issued_.size()) {
    issued_.erase(issued_.begin(), issued_.begin() + first_issued_);
    first_issued_ = 0;
  }
  NotifyWaiters(guard, TimelineEvent::kReached, before, value);
}

void Timeline::Fail(SchedulerLock& guard, const Failure& failure) {
  if (!failure_.ok()) return;
  failure_ = failure;
  issued_.clear();
  first_issued_ = 0;
  NotifyWaiters(guard, TimelineEvent::kFailed, value_, kEveryValue);
}

Timeline::Signaller* Timeline::FindSignaller(const LogicalQueue& queue) {
  if (signaller_index_.empty()) return std::ranges::find(signallers_, &queue, &Signaller::queue);
  const auto found = signaller_index_.find(&queue);
  return found != signaller_index_.end() ? &signallers_[found->second] : signallers_.end();
}

void Timeline::AddHeldSignal(const LogicalQueue& queue, uint64_t value) {
  constexpr size_t kMostSearched = 16;
  Signaller* signaller = FindSignaller(queue);
  if (signaller == signallers_.end())
    signaller = &signallers_.emplace_back(Signaller{&queue, value, 0});
  signaller->highest_value = std::max(signaller->highest_value, value);
  ++signaller->count;
  ++submitted_signals;

  if (signaller_index_.empty() && signallers_.size() <= kMostSearched) return;
  for (size_t i = signaller_index_.size(); i < signallers_.size(); ++i) {
    signaller_index_[signallers_[i].queue] = i;
  }
}

void Timeline::RemoveHeldSignal(const LogicalQueue& queue) {
  Signaller* signaller = FindSignaller(queue);
  if (--signaller->count > 0) return;
  if (!signaller_index_.empty()) {
    signaller_index_[signallers_.back().queue] = signaller - signallers_.begin();
    signaller_index_.erase(&queue);
  }
  *signaller = signallers_.back();
  signallers_.pop_back();
}

void Timeline::Abandon(SchedulerLock& guard) {
  abandoned_ = true;
  NotifyWaiters(guard, TimelineEvent::kAbandoned, value_, kEveryValue);
}

void Timeline::NotifyWaiters(SchedulerLock& guard, TimelineEvent event, uint64_t after,
                             uint64_t last) {
  if (waiters_.empty()) return;
  const auto is_below = [](uint64_t value, const Subscription& subscription) {
    return value < subscription.point.value;
  };
  auto next = waiters_.upper_bound(after, is_below);
  while (next != waiters_.end() && next->point.value <= last) {
    Waiter* waiter = next->waiter;
    if (waiter->OnEvent(guard, *next, event)) {
      // Waking erases this waiter's subscriptions, so the iterator moves past them first.
      while (next != waiters_.end() && next->waiter == waiter) ++next;
      waiter->Wake(guard);
    } else if (event == TimelineEvent::kReached) {
      next = waiters_.erase(next);  // The waiter owns the subscription.
    } else {
      ++next;
    }
  }
}

}  // namespace halyard::internal
