// Lets an old validator check a new module.

#ifndef HALYARD_DRIVERS_VULKAN_STAND_IN_H_
#define HALYARD_DRIVERS_VULKAN_STAND_IN_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/vulkan/module.h"

namespace halyard::vulkan {

// Returns a copy of `module` in the SPIR-V of 2022. Each newer type becomes an old one of the same
// size. Each instruction that is newer, or computes with a newer type, becomes copies of its
// operands and an undefined result. The validator can then check all the rest, and that those
// operands are defined where they are used.
//
// Returns InvalidArgument if such an instruction has the wrong number or kinds of operands. What
// is neither old nor known to the driver stays, for the validator to refuse.
absl::StatusOr<std::vector<uint32_t>> MakeStandIn(const Module& module);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_STAND_IN_H_
