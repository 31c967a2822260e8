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
  const auto reaches = [value](const Promise& promise) { return promise.highest_value >= value; };
  return Unsignalled(value) && std::ranges::none_of(promises_, reaches);
}

void Timeline::NoteIssued(SchedulerLock& guard, const Issued& signal) {
  // A signal below an earlier one is left out: whoever waits for it can wait for that.
  const uint64_t highest = issued_.empty() ? value_ : std::max(value_, issued_.back().value);
  if (!failure_.ok() || signal.value <= highest) return;
  issued_.push_back(signal);
  Announce(guard, News::kIssued, highest, signal.value);
}

void Timeline::Raise(SchedulerLock& guard, uint64_t value) {
  if (!failure_.ok() || Reached(value)) return;
  const uint64_t before = std::exchange(value_, value);
  while (first_issued_ < issued_.size() && issued_[first_issued_].value <= value) ++first_issued_;
  if (2 * first_issued_ >= issued_.size()) {
    issued_.erase(issued_.begin(), issued_.begin() + first_issued_);
    first_issued_ = 0;
  }
  Announce(guard, News::kReached, before, value);
}

void Timeline::Fail(SchedulerLock& guard, const Failure& failure) {
  if (!failure_.ok()) return;
  failure_ = failure;
  issued_.clear();
  first_issued_ = 0;
  Announce(guard, News::kFailed, value_, kEveryValue);
}

Timeline::Promise* Timeline::FindPromise(const LogicalQueue& queue) {
  if (promise_places_.empty()) return std::ranges::find(promises_, &queue, &Promise::queue);
  const auto found = promise_places_.find(&queue);
  return found != promise_places_.end() ? &promises_[found->second] : promises_.end();
}

void Timeline::AddPromise(const LogicalQueue& queue, uint64_t value) {
  constexpr size_t kMostSearched = 16;
  Promise* promise = FindPromise(queue);
  if (promise == promises_.end()) promise = &promises_.emplace_back(Promise{&queue, value, 0});
  promise->highest_value = std::max(promise->highest_value, value);
  ++promise->count;
  ++submitted_signals;

  if (promise_places_.empty() && promises_.size() <= kMostSearched) return;
  for (size_t i = promise_places_.size(); i < promises_.size(); ++i) {
    promise_places_[promises_[i].queue] = i;
  }
}

void Timeline::RemovePromise(const LogicalQueue& queue) {
  Promise* promise = FindPromise(queue);
  if (--promise->count > 0) return;
  if (!promise_places_.empty()) {
    promise_places_[promises_.back().queue] = promise - promises_.begin();
    promise_places_.erase(&queue);
  }
  *promise = promises_.back();
  promises_.pop_back();
}

void Timeline::Abandon(SchedulerLock& guard) {
  abandoned_ = true;
  Announce(guard, News::kAbandoned, value_, kEveryValue);
}

void Timeline::Announce(SchedulerLock& guard, News news, uint64_t after, uint64_t last) {
  if (waiters_.empty()) return;
  const auto is_below = [](uint64_t value, const Subscription& subscription) {
    return value < subscription.goal.value;
  };
  auto next = waiters_.upper_bound(after, is_below);
  while (next != waiters_.end() && next->goal.value <= last) {
    Waiter* waiter = next->waiter;
    if (waiter->Hear(guard, *next, news)) {
      // Waking removes its subscriptions, so this goes on from somebody else's.
      while (next != waiters_.end() && next->waiter == waiter) ++next;
      waiter->Wake(guard);
    } else if (news == News::kReached) {
      next = waiters_.erase(next);  // Its waiter keeps it, unlinked, until it wakes.
    } else {
      ++next;
    }
  }
}

}  // namespace halyard::internal
