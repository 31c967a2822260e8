// What a wait for each value of a semaphore is certain to come after.

#ifndef HAL_LAYERS_CHECK_SIGNALS_H_
#define HAL_LAYERS_CHECK_SIGNALS_H_

#include <cstddef>
#include <cstdint>
#include <deque>

#include "hal/layers/check/clock.h"

namespace halyard::internal::check {

// Any signal that reaches the value may be the first to come, so a wait can rely only on what they
// all come after.
class Signals {
 public:
  // Whether a signal that reaches the value is known.
  bool Reach(uint64_t value) const { return value <= highest_; }
  // Null if none does, or if the host has seen all that they come after.
  const Clock* ClockOf(uint64_t value) const;

  void Add(uint64_t value, const Clock& clock, const Lanes& lanes);

  size_t size() const { return entries_.size(); }

 private:
  // For the values above the previous entry's, up to its own. Clocks rise with values.
  struct Entry {
    uint64_t value;
    Clock clock;
  };

  uint64_t settled_ = 0;  // Values up to this one add nothing to what the host has seen.
  uint64_t highest_ = 0;
  std::deque<Entry> entries_;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_SIGNALS_H_
