// The state behind a `Device` handle.

#ifndef HAL_CORE_QUEUE_DEVICE_STATE_H_
#define HAL_CORE_QUEUE_DEVICE_STATE_H_

#include <memory>
#include <vector>

#include "hal/core/base/layer_stack.h"
#include "hal/core/device/physical_device.h"
#include "hal/core/memory/staging.h"
#include "hal/core/queue/file.h"
#include "hal/core/scheduling/ending.h"
#include "hal/core/scheduling/scheduler.h"

namespace halyard::internal {

// Only the user's `Device` and `Queue` handles hold this. Work holds a scheduler, and buffers and
// executables hold physical devices.
struct DeviceState {
  ~DeviceState() {
    Abandon(schedulers);
    if (layers) layers->Detach();
  }

  // What the handles keep for one physical device.
  struct Member {
    explicit Member(const std::shared_ptr<PhysicalDevice>& device)
        : staging(device), held_staging(device) {}

    Staging staging;
    Staging held_staging;  // Held work may keep its staging for as long as the user likes.
    const std::shared_ptr<SpareList> spare_list = std::make_shared<SpareList>();
  };

  // These three have an entry for each physical device, and do not change once it is open.
  std::vector<std::shared_ptr<PhysicalDevice>> physical;
  std::vector<std::shared_ptr<Scheduler>> schedulers;
  std::vector<std::unique_ptr<Member>> members;
  OpenFiles files;
  std::shared_ptr<const LayerStack> layers;  // Usually null.
};

}  // namespace halyard::internal

#endif  // HAL_CORE_QUEUE_DEVICE_STATE_H_
