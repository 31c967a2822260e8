// Which code an AMD GPU runs. A target is spelled as LLVM does: "gfx90a:sramecc+:xnack-".

#ifndef HALYARD_DRIVERS_AMD_TARGETS_H_
#define HALYARD_DRIVERS_AMD_TARGETS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace halyard::amd {

// `DeviceInfo::targets` for the instruction sets that the runtime takes for a GPU. Each is a
// target, with or without a triple before it. Exact ones come before generic ones, and
// code that was built for the GPU's modes before code for any mode.
std::vector<std::string> TargetsOf(std::span<const std::string> isas);

// The generic instruction set that covers an exact one, in the same modes, if there is one. ROCr
// lists it by itself from 6.4 on, and refuses such code before; this is for HIP, which lists none.
std::optional<std::string> GenericIsaOf(std::string_view isa);

// From `e_flags` of a code object of version 4 or later. Nothing for an unknown processor.
std::optional<std::string> TargetOfFlags(uint32_t flags);

// Without the triple, and with the modes in their usual order.
std::string CanonicalTarget(std::string_view isa);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_TARGETS_H_
