#ifndef DRIVERS_CPU_GATE_H_
#define DRIVERS_CPU_GATE_H_

#include <atomic>

#include "halyard/driver/thread.h"

namespace halyard::cpu {

// Lets threads wait for a condition on sequentially consistent atomics. While no thread sleeps,
// `Notify` costs one load.
class alignas(64) EventCount {
 public:
  template <typename Condition>
  void WaitUntil(Condition condition, driver::Clock::duration spin,
                 driver::Clock::time_point deadline = driver::Clock::time_point::max()) {
    for (driver::Spinner spinner(spin); !condition();) {
      if (spinner.Spin()) continue;
      driver::MutexLock lock(mutex_);
      do {
        has_sleepers_ = true;
      } while (!condition() && wake_.Wait(mutex_, deadline));
      return;
    }
  }

  // Call this after any change that may have made a waiter's condition true.
  void Notify() {
    if (!has_sleepers_) return;
    {
      driver::MutexLock lock(mutex_);
      has_sleepers_ = false;  // Later changes skip the system call while the sleepers wake.
    }
    wake_.NotifyAll();
  }

 private:
  std::atomic<bool> has_sleepers_ = false;
  driver::Mutex mutex_;
  driver::Condition wake_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_GATE_H_
