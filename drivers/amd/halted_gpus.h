// The GPUs that run nothing more for this process. `amdgpu` hears of them, and HIP, which does not,
// would wait for them for ever. Each is known by its PCI address.

#ifndef HALYARD_DRIVERS_AMD_HALTED_GPUS_H_
#define HALYARD_DRIVERS_AMD_HALTED_GPUS_H_

#include <string>

namespace halyard::amd {

void NoteHalted(const std::string& pci_address, const std::string& cause);

// Null unless the GPU has halted. The text lasts for good. It takes no lock.
const char* WhyHalted(const std::string& pci_address);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_HALTED_GPUS_H_
