// Tracks which of a queue's tickets are complete. A packet can only subtract one from a signal, so
// a single signal counts down, as the completion signal of each submission's last packet.

#ifndef HALYARD_DRIVERS_AMDGPU_TIMELINE_H_
#define HALYARD_DRIVERS_AMDGPU_TIMELINE_H_

#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "drivers/amdgpu/library.h"
#include "drivers/amdgpu/owned.h"
#include "halyard/driver/thread.h"

namespace halyard::amdgpu {

class Timeline {
 public:
  explicit Timeline(const Library& hsa) : hsa_(hsa) {}

  absl::Status Create();

  hsa_signal_t signal() const { return signal_.get(); }

  // `ticket` is complete once the signal is below the returned value.
  static hsa_signal_value_t Threshold(uint64_t ticket) {
    return kFirstValue - static_cast<hsa_signal_value_t>(ticket) + 1;
  }

  uint64_t completed() const { return kFirstValue - hsa_.signal_load_scacquire(signal_.get()); }

  // Sleeps until `ticket` is complete or about `deadline`. It may return early.
  void Sleep(uint64_t ticket, driver::Clock::time_point deadline);

 private:
  // The signal never reaches zero, so the firmware may compare it as signed or unsigned.
  static constexpr hsa_signal_value_t kFirstValue = hsa_signal_value_t{1} << 62;

  const Library& hsa_;
  Owned<hsa_signal_t> signal_;
  uint64_t clock_hertz_ = 0;  // The tick rate of ROCr's timeouts.
  driver::Mutex mutex_;
  driver::Condition woken_;
  uint64_t awaited_ ABSL_GUARDED_BY(mutex_) = 0;  // The ticket of the thread asleep in ROCr, or 0.
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_TIMELINE_H_
