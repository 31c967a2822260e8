// Lets an old validator check a new module.

#ifndef HALYARD_DRIVERS_VULKAN_STAND_IN_H_
#define HALYARD_DRIVERS_VULKAN_STAND_IN_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/vulkan/module.h"

namespace halyard::vulkan {

// Whether `module` has an extension that an old validator knows only by an earlier name.
bool HasRenamedExtension(const Module& module);

// Returns a copy of `module` in the SPIR-V of 2022. A newer float becomes an integer, and a matrix
// a vector. Each instruction that has no old form becomes copies of its operands and an undefined
// result. The validator can then check all the rest, and that those operands are defined where they
// are used.
//
// Returns InvalidArgument if an instruction breaks one of the `NewerRules`. What is neither old nor
// known to the driver stays, for the validator to refuse.
absl::StatusOr<std::vector<uint32_t>> MakeStandIn(const Module& module);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_STAND_IN_H_
