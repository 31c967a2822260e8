// The format of SPIR-V modules.

#ifndef HALYARD_DRIVERS_VULKAN_FORMAT_H_
#define HALYARD_DRIVERS_VULKAN_FORMAT_H_

#include "halyard/driver/executable.h"

namespace halyard::vulkan {

extern const driver::Format kSpirv;

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_FORMAT_H_
