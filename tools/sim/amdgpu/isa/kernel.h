// A launch with what its kernel descriptor says.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_KERNEL_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_KERNEL_H_

#include <cstdint>
#include <vector>

#include "tools/sim/amdgpu/isa/address_space.h"
#include "tools/sim/amdgpu/isa/descriptor.h"
#include "tools/sim/amdgpu/isa/grid.h"

namespace halyard::sim::amdgpu::isa {

// Where kernels are told that their scratch is. Only scratch instructions reach it.
inline constexpr uint64_t kScratchBase = uint64_t{0xff} << 40;

struct Kernel {
  // Throws if the descriptor cannot be read or the launch does not fit it.
  static Kernel Read(const Launch& launch, AddressSpace& memory);

  // From gfx942, hardware sets FLAT_SCRATCH and the kernel's prologue does not.
  bool architected_scratch() const { return launch.target >= Target::kGfx942; }
  bool packed_ids() const { return launch.target >= Target::kGfx90a; }

  Launch launch;
  Descriptor descriptor = {};
  uint64_t entry = 0;
  unsigned vector_registers = 0;  // With the accumulation registers.
  unsigned first_accumulator = 0;
  uint32_t scratch_bytes = 0;  // Of one lane.
  std::vector<uint32_t> user_registers;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_KERNEL_H_
