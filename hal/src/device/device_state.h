// What is behind `Device`.

#ifndef HAL_SRC_DEVICE_DEVICE_STATE_H_
#define HAL_SRC_DEVICE_DEVICE_STATE_H_

#include <memory>
#include <vector>

#include "hal/src/device/physical_device.h"
#include "hal/src/layers/stack.h"
#include "hal/src/memory/staging.h"
#include "hal/src/queue/file.h"
#include "hal/src/scheduling/ending.h"
#include "hal/src/scheduling/scheduler.h"

namespace halyard::internal {

// Only the user's `Device` and `Queue` handles hold this. Work holds a scheduler, and buffers and
// executables hold physical devices.
struct DeviceState {
  ~DeviceState() {
    Abandon(schedulers);
    if (layers) layers->Detach();
  }

  // These four have an entry for each physical device, and do not change once it is open.
  std::vector<std::shared_ptr<PhysicalDevice>> physical;
  std::vector<std::shared_ptr<Scheduler>> schedulers;
  std::vector<std::unique_ptr<Staging>> staging;
  // Held work may keep its staging for as long as the user likes, so it has its own.
  std::vector<std::unique_ptr<Staging>> held_staging;
  OpenFiles files;
  std::shared_ptr<const LayerStack> layers;  // Usually null.
};

}  // namespace halyard::internal

#endif  // HAL_SRC_DEVICE_DEVICE_STATE_H_
