#include "hal/layers/check/signal_clocks.h"

#include <algorithm>
#include <iterator>

namespace halyard::internal::check {
namespace {

// A wait for a value older than this many signals counts as a wait for the oldest that is kept.
constexpr size_t kMostEntries = 4096;

}  // namespace

const VectorClock* SignalClocks::ClockOf(uint64_t value) const {
  if (value <= seen_value_ || value > highest_) return nullptr;
  if (value == highest_) return &entries_.back().clock;
  return &std::ranges::lower_bound(entries_, value, {}, &Entry::value)->clock;
}

void SignalClocks::Add(uint64_t value, const VectorClock& clock, const QueueClocks& clocks) {
  if (value <= seen_value_) return;
  auto lower = entries_.end();
  if (value > highest_) {
    highest_ = value;
    entries_.push_back({value, clock});
    lower = std::prev(entries_.end());
  } else {
    lower = std::ranges::lower_bound(entries_, value, {}, &Entry::value);
    if (lower->value != value) lower = entries_.insert(lower, Entry{value, lower->clock});
    lower->clock.Meet(clock, clocks);
  }
  while (lower != entries_.begin()) {
    --lower;
    if (!lower->clock.Meet(clock, clocks)) break;
  }

  if (entries_.size() > kMostEntries) entries_.pop_front();
  while (!entries_.empty() && VectorClock().Includes(entries_.front().clock, clocks)) {
    seen_value_ = entries_.front().value;
    entries_.pop_front();
  }
}

}  // namespace halyard::internal::check
