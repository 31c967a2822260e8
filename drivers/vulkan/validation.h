// Decides whether a module may go to a vendor's compiler, which may crash on a damaged one.

#ifndef HALYARD_DRIVERS_VULKAN_VALIDATION_H_
#define HALYARD_DRIVERS_VULKAN_VALIDATION_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "drivers/vulkan/module.h"

namespace halyard::vulkan {

// The scalar layouts that a module may use.
struct Layouts {
  bool scalar_buffers = true;
  bool scalar_shared_memory = true;
};

// Returns the validator's name for `capability`, or else its number.
std::string NameOfCapability(uint32_t capability);

// Returns InvalidArgument if `module` is not valid for Vulkan. A module that is newer than the
// linked validator is checked through a stand-in. Returns Unimplemented, with the extension's name,
// if neither the validator nor the driver knows what the module uses.
absl::Status Validate(const Module& module, const Layouts& layouts = {});

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_VALIDATION_H_
