#include "hal/layers/check/signals.h"

#include <algorithm>
#include <iterator>

namespace halyard::internal::check {
namespace {

// A wait for a value further back than this counts as one for the oldest that is kept.
constexpr size_t kMostEntries = 4096;

}  // namespace

const Clock* Signals::ClockOf(uint64_t value) const {
  if (value <= settled_ || value > highest_) return nullptr;
  if (value == highest_) return &entries_.back().clock;
  return &std::ranges::lower_bound(entries_, value, {}, &Entry::value)->clock;
}

void Signals::Add(uint64_t value, const Clock& clock, const Lanes& lanes) {
  if (value <= settled_) return;
  auto lower = entries_.end();
  if (value > highest_) {
    highest_ = value;
    entries_.push_back({value, clock});
    lower = std::prev(entries_.end());
  } else {
    lower = std::ranges::lower_bound(entries_, value, {}, &Entry::value);
    if (lower->value != value) lower = entries_.insert(lower, Entry{value, lower->clock});
    lower->clock.Meet(clock, lanes);
  }
  while (lower != entries_.begin()) {
    --lower;
    if (!lower->clock.Meet(clock, lanes)) break;
  }

  if (entries_.size() > kMostEntries) entries_.pop_front();
  while (!entries_.empty() && Clock().Includes(entries_.front().clock, lanes)) {
    settled_ = entries_.front().value;
    entries_.pop_front();
  }
}

}  // namespace halyard::internal::check
