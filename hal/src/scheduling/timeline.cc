#include "hal/src/scheduling/timeline.h"

#include <algorithm>
#include <limits>

#include "hal/src/scheduling/hardware_queue.h"
#include "hal/src/scheduling/logical_queue.h"

namespace halyard::internal {
namespace {

constexpr uint64_t kEveryValue = std::numeric_limits<uint64_t>::max();

}  // namespace

void Waiter::Subscribe(Timeline& timeline, uint64_t value) {
  Subscription& subscription = count_ < first_.size() ? first_[count_] : further_.emplace_front();
  ++count_;
  subscription.waiter = this;
  subscription.timeline = &timeline;
  subscription.value = value;
  timeline.waiters_.insert(subscription);
  if (const Timeline::Issued* signal = timeline.FindIssued(value)) {
    signal->hardware->Urge(signal->ticket);
  }
}

void Waiter::Unsubscribe() {
  for (; count_ > 0; --count_) {
    const bool is_further = count_ > first_.size();
    Subscription& subscription = is_further ? further_.front() : first_[count_ - 1];
    auto& waiters = subscription.timeline->waiters_;
    waiters.erase(waiters.iterator_to(subscription));
    if (is_further) further_.pop_front();
  }
}

void Waiter::Wake(Transaction& transaction) {
  if (queue_ != nullptr) return transaction.Claim(*queue_);
  Unsubscribe();
  condition_.NotifyOne();
}

void Waiter::Park(driver::Clock::time_point deadline) {
  while (subscribed() && condition_.Wait(scheduling_mutex, deadline)) {
  }
  Unsubscribe();
}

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

void Timeline::NoteIssued(Transaction& transaction, const Issued& signal) {
  if (!failure_.ok() || Reached(signal.value)) return;
  // A signal below an earlier one is left out: whoever waits for it can wait for that.
  if (!issued_.empty() && issued_.back().value >= signal.value) return;
  issued_.push_back(signal);
  WakeUpTo(transaction, signal.value);
}

void Timeline::Raise(Transaction& transaction, uint64_t value) {
  if (!failure_.ok() || Reached(value)) return;
  value_ = value;
  while (first_issued_ < issued_.size() && issued_[first_issued_].value <= value) ++first_issued_;
  if (2 * first_issued_ >= issued_.size()) {
    issued_.erase(issued_.begin(), issued_.begin() + first_issued_);
    first_issued_ = 0;
  }
  WakeUpTo(transaction, value);
}

void Timeline::Fail(Transaction& transaction, const absl::Status& error) {
  if (!failure_.ok()) return;
  failure_ = error;
  issued_.clear();
  first_issued_ = 0;
  WakeUpTo(transaction, kEveryValue);
}

void Timeline::AddPromise(const LogicalQueue& queue, uint64_t value) {
  Promise* promise = std::ranges::find(promises_, &queue, &Promise::queue);
  if (promise == promises_.end()) promise = &promises_.emplace_back(Promise{&queue, value, 0});
  promise->highest_value = std::max(promise->highest_value, value);
  ++promise->count;
  has_unchecked_signals_ |= queue.referee == nullptr;
}

void Timeline::RemovePromise(const LogicalQueue& queue) {
  Promise* promise = std::ranges::find(promises_, &queue, &Promise::queue);
  if (--promise->count > 0) return;
  *promise = promises_.back();
  promises_.pop_back();
}

void Timeline::Abandon(Transaction& transaction) {
  abandoned_ = true;
  WakeUpTo(transaction, kEveryValue);
}

void Timeline::WakeUpTo(Transaction& transaction, uint64_t value) {
  while (!waiters_.empty() && waiters_.begin()->value <= value) {
    waiters_.begin()->waiter->Wake(transaction);
  }
}

}  // namespace halyard::internal
