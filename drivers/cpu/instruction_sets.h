// The host targets that a processor runs. tools/compiler/halyard_compiler/targets.py has the flags
// that each is compiled with.

#ifndef DRIVERS_CPU_INSTRUCTION_SETS_H_
#define DRIVERS_CPU_INSTRUCTION_SETS_H_

#include <cstdint>
#include <string>
#include <vector>

namespace halyard::cpu {

// Registers from CPUID, each 0 if the processor lacks its leaf.
struct X86Features {
  uint32_t leaf1_ecx = 0;
  uint32_t leaf7_ebx = 0;
  uint32_t leaf7_ecx = 0;
  uint32_t leaf7_1_eax = 0;
  uint32_t extended1_ecx = 0;
  uint64_t saved_state = 0;  // XCR0: the registers that the operating system saves.
};

// Each returns targets as `DeviceInfo::targets` has them, best first.
std::vector<std::string> X86Targets(const X86Features& features);
std::vector<std::string> ArmTargets(uint64_t hwcap);  // From AT_HWCAP.
std::vector<std::string> HostTargets();

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_INSTRUCTION_SETS_H_
