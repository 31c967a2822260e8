// Opens the physical devices that a URI names.

#ifndef HAL_CORE_DEVICE_REGISTRY_H_
#define HAL_CORE_DEVICE_REGISTRY_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hal/core/device/physical_device.h"

namespace halyard::internal {

// The devices that one URI opened, and the URI's options that the rest of the core needs.
struct OpenedDevices {
  std::vector<std::shared_ptr<PhysicalDevice>> physical = {};
  driver::WaitPolicy wait;
  std::map<std::string, std::string> layer_options;
};

absl::StatusOr<OpenedDevices> OpenPhysicalDevices(std::string_view text);

}  // namespace halyard::internal

#endif  // HAL_CORE_DEVICE_REGISTRY_H_
