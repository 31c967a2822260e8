#include "drivers/amdgpu/timeline.h"

#include <algorithm>
#include <chrono>

#include "halyard/status_macros.h"

namespace halyard::amdgpu {

absl::Status Timeline::Create() {
  hsa_signal_t signal = {};
  HALYARD_RETURN_IF_ERROR(hsa_.Check(hsa_.amd_signal_create(kFirstValue, 0, nullptr, 0, &signal),
                                     "hsa_amd_signal_create"));
  signal_ = {signal, hsa_.signal_destroy};
  return hsa_.Check(hsa_.system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &clock_hertz_),
                    "hsa_system_get_info");
}

void Timeline::Sleep(uint64_t ticket, driver::Clock::time_point deadline) {
  const driver::Clock::time_point now = driver::Clock::now();
  {
    driver::MutexLock lock(mutex_);
    // On all but recent Linux kernels, ROCr lets only one thread sleep on a signal. Others spin.
    if (awaited_ != 0) {
      constexpr auto kPollInterval = std::chrono::microseconds(500);
      woken_.Wait(mutex_, awaited_ <= ticket ? deadline : std::min(deadline, now + kPollInterval));
      return;
    }
    awaited_ = ticket;
  }
  // ROCr spins for 200 microseconds, sleeps for whole milliseconds, and spins through what is left.
  constexpr auto kSpin = std::chrono::microseconds(220);
  const std::chrono::duration<double> timeout =
      std::chrono::ceil<std::chrono::milliseconds>(std::max(deadline, now) - now) + kSpin;
  hsa_.signal_wait_scacquire(
      signal_.get(), HSA_SIGNAL_CONDITION_LT, Threshold(ticket),
      static_cast<uint64_t>(timeout.count() * static_cast<double>(clock_hertz_)),
      HSA_WAIT_STATE_BLOCKED);
  driver::MutexLock lock(mutex_);
  awaited_ = 0;
  woken_.NotifyAll();
}

}  // namespace halyard::amdgpu
