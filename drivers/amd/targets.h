// Lists the targets whose code an AMD GPU runs, spelled as in LLVM: "gfx90a:sramecc+:xnack-".

#ifndef HALYARD_DRIVERS_AMD_TARGETS_H_
#define HALYARD_DRIVERS_AMD_TARGETS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace halyard::amd {

// Returns `DeviceInfo::targets` for `isas`, the instruction sets that the runtime accepts for a
// GPU. Each is a target, with or without a triple before it. Exact targets come before generic
// ones, and code that was built for the GPU's modes before code for any mode.
std::vector<std::string> TargetsOf(std::span<const std::string> isas);

// Returns the generic instruction set that covers `isa`, in the same modes, if there is one. HIP
// needs this because it lists none. ROCr lists it from 6.4 on, and rejects such code before.
std::optional<std::string> GenericIsaOf(std::string_view isa);

// Decodes `e_flags` of code object version 4 or later. Returns nullopt for an unknown processor.
std::optional<std::string> TargetOfFlags(uint32_t flags);

// Returns `isa` without its triple, and with the modes in their usual order.
std::string CanonicalTarget(std::string_view isa);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_TARGETS_H_
