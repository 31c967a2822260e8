// What is behind `Device`.

#ifndef HAL_SRC_DEVICE_DEVICE_STATE_H_
#define HAL_SRC_DEVICE_DEVICE_STATE_H_

#include <memory>
#include <utility>

#include "hal/src/device/physical_device.h"
#include "hal/src/memory/staging.h"
#include "hal/src/scheduling/scheduler.h"

namespace halyard::internal {

// Only the user's `Device` and `Queue` handles hold this. Work holds the scheduler, and buffers and
// executables hold the physical device.
struct DeviceState {
  explicit DeviceState(std::shared_ptr<Scheduler> owner)
      : scheduler(std::move(owner)), physical(scheduler->device()), staging(physical) {}
  ~DeviceState() { scheduler->Abandon(); }

  const std::shared_ptr<Scheduler> scheduler;
  const std::shared_ptr<PhysicalDevice> physical;
  Staging staging;
};

}  // namespace halyard::internal

#endif  // HAL_SRC_DEVICE_DEVICE_STATE_H_
