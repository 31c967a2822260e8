// Records, by PCI address, the GPUs that run nothing more for this process. The amdgpu driver is
// told when a GPU halts. HIP is not, and would wait for it forever.

#ifndef HALYARD_DRIVERS_AMD_HALTED_GPUS_H_
#define HALYARD_DRIVERS_AMD_HALTED_GPUS_H_

#include <string>

namespace halyard::amd {

void NoteHalted(const std::string& pci_address, const std::string& cause);

// Returns why the GPU has halted, or null. The text is never freed, and the call takes no lock.
const char* WhyHalted(const std::string& pci_address);

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_HALTED_GPUS_H_
