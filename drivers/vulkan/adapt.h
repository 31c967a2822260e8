// Fits a translated module to a device, with what a module cannot ask for unless it requires it.

#ifndef HALYARD_DRIVERS_VULKAN_ADAPT_H_
#define HALYARD_DRIVERS_VULKAN_ADAPT_H_

#include <cstdint>
#include <vector>

#include "drivers/vulkan/module.h"
#include "drivers/vulkan/physical_device.h"

namespace halyard::vulkan {

// Edits `code`, which has the ids of `module`. Where the device can, it keeps subnormal halves and
// doubles, and has the lanes of a subgroup meet again after each branch. It also applies the
// device's workarounds for translated modules.
void AdaptTranslated(std::vector<uint32_t>& code, const Module& module,
                     const PhysicalDevice& device);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_ADAPT_H_
