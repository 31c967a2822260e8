#include "drivers/amd/halted_gpus.h"

#include <atomic>

namespace halyard::amd {
namespace {

struct HaltedGpu {
  std::string pci_address;
  std::string reason;
  const HaltedGpu* next = nullptr;
};

constinit std::atomic<const HaltedGpu*> first_halted_gpu = nullptr;

}  // namespace

void NoteHalted(const std::string& pci_address, const std::string& cause) {
  if (WhyHalted(pci_address) != nullptr) return;
  auto* gpu =
      new HaltedGpu{pci_address, "the GPU runs nothing more for this process after " + cause};
  while (!first_halted_gpu.compare_exchange_weak(gpu->next, gpu)) {
  }
}

const char* WhyHalted(const std::string& pci_address) {
  for (const HaltedGpu* gpu = first_halted_gpu.load(); gpu != nullptr; gpu = gpu->next) {
    if (gpu->pci_address == pci_address) return gpu->reason.c_str();
  }
  return nullptr;
}

}  // namespace halyard::amd
