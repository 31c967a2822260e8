// Holds, for each value of a semaphore, the clock that a wait for that value is certain to follow.

#ifndef HAL_LAYERS_CHECK_SIGNAL_CLOCKS_H_
#define HAL_LAYERS_CHECK_SIGNAL_CLOCKS_H_

#include <cstddef>
#include <cstdint>
#include <deque>

#include "hal/layers/check/vector_clock.h"

namespace halyard::internal::check {

// Any signal that reaches the value may come first, so a wait can rely only on the meet of those
// signals' clocks.
class SignalClocks {
 public:
  // Returns true if a known signal reaches `value`.
  bool Reach(uint64_t value) const { return value <= highest_; }
  // Returns null if no signal reaches `value`, or if the host has already seen its clock.
  const VectorClock* ClockOf(uint64_t value) const;

  void Add(uint64_t value, const VectorClock& clock, const QueueClocks& clocks);

  size_t size() const { return entries_.size(); }

 private:
  // An entry covers the values above the previous entry's, up to its own. Clocks rise with values.
  struct Entry {
    uint64_t value;
    VectorClock clock;
  };

  uint64_t seen_value_ = 0;  // Values up to this one add nothing to what the host has seen.
  uint64_t highest_ = 0;
  std::deque<Entry> entries_;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_SIGNAL_CLOCKS_H_
