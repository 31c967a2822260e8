// The vulkan driver. docs/vulkan.md describes it.

#ifndef HALYARD_DRIVERS_VULKAN_DRIVER_H_
#define HALYARD_DRIVERS_VULKAN_DRIVER_H_

#include "halyard/driver/driver.h"

namespace halyard::vulkan {

driver::DriverEntry Entry();

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_DRIVER_H_
