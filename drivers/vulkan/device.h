// An open Vulkan device.

#ifndef HALYARD_DRIVERS_VULKAN_DEVICE_H_
#define HALYARD_DRIVERS_VULKAN_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "drivers/vulkan/library.h"
#include "drivers/vulkan/physical_device.h"
#include "halyard/driver/device.h"

namespace halyard::vulkan {

// `library` must outlive the result. Without `unified`, device memory is never mapped.
absl::StatusOr<std::unique_ptr<driver::Device>> OpenDevice(Library& library,
                                                           const PhysicalDevice& physical,
                                                           bool unified);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_DEVICE_H_
