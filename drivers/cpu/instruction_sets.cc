#include "drivers/cpu/instruction_sets.h"

#include <sys/auxv.h>
#include <sys/utsname.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace halyard::cpu {
namespace {

template <int... Bits>
bool HasBits(uint64_t word) {
  return (((word >> Bits & 1) != 0) && ...);
}

#ifdef __x86_64__
X86Features ReadX86Features() {
  struct Registers {
    uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;
  };
  const auto cpuid = [](uint32_t leaf, uint32_t subleaf) {
    Registers out;
    __get_cpuid_count(leaf, subleaf, &out.eax, &out.ebx, &out.ecx, &out.edx);
    return out;
  };
  const Registers leaf7 = cpuid(7, 0);
  X86Features features = {.leaf1_ecx = cpuid(1, 0).ecx,
                          .leaf7_ebx = leaf7.ebx,
                          .leaf7_ecx = leaf7.ecx,
                          .leaf7_1_eax = leaf7.eax >= 1 ? cpuid(7, 1).eax : 0,
                          .extended1_ecx = cpuid(0x80000001, 0).ecx};
  // Without OSXSAVE, XGETBV faults.
  if (HasBits<27>(features.leaf1_ecx)) {
    uint32_t low = 0;
    asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
    features.saved_state = low;
  }
  return features;
}
#endif

}  // namespace

std::vector<std::string> X86Targets(const X86Features& features) {
  const bool avx2 =
      // SSE3, SSSE3, FMA, SSE4.1, SSE4.2, MOVBE, POPCNT, XSAVE, AVX and F16C.
      HasBits<0, 9, 12, 19, 20, 22, 23, 26, 28, 29>(features.leaf1_ecx) &&
      HasBits<3, 5, 8>(features.leaf7_ebx) &&                             // BMI1, AVX2 and BMI2.
      HasBits<5>(features.extended1_ecx) &&                               // LZCNT.
      HasBits<1, 2>(features.saved_state);                                // XMM and YMM.
  const bool avx512 = HasBits<16, 17, 28, 30, 31>(features.leaf7_ebx) &&  // F, DQ, CD, BW and VL.
                      HasBits<11>(features.leaf7_ecx) &&                  // VNNI.
                      HasBits<5>(features.leaf7_1_eax) &&                 // BF16.
                      HasBits<5, 6, 7>(features.saved_state);             // The masks and ZMM.
  if (avx2 && avx512) return {"x86_64-avx512", "x86_64-avx2", "x86_64"};
  if (avx2) return {"x86_64-avx2", "x86_64"};
  return {"x86_64"};
}

std::vector<std::string> ArmTargets(uint64_t hwcap) {
  // CRC32, ATOMICS and ASIMDRDM, which Armv8.2 brings, and ASIMDDP.
  if (HasBits<7, 8, 12, 20>(hwcap)) return {"aarch64-dotprod", "aarch64"};
  return {"aarch64"};
}

std::vector<std::string> HostTargets() {
#ifdef __x86_64__
  // In a virtual machine, each CPUID takes microseconds.
  static const X86Features kFeatures = ReadX86Features();
  return X86Targets(kFeatures);
#elif defined(__aarch64__)
  return ArmTargets(getauxval(AT_HWCAP));
#else
  utsname system = {};
  uname(&system);
  return {system.machine};
#endif
}

}  // namespace halyard::cpu
