// A kernel descriptor, with the fields that LLVM's AMDGPU usage guide gives it.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_DESCRIPTOR_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_DESCRIPTOR_H_

#include <cstdint>

#include "tools/sim/amdgpu/isa/lanes.h"

namespace halyard::sim::amdgpu::isa {

// The older amd_kernel_code_t, which ROCr's blit kernels have, puts most in the same places.
struct Descriptor {
  // The numbers of the bits of `properties`. The first seven each ask for user registers.
  enum class Property : uint8_t {
    kScratchBuffer,
    kPacketAddress,
    kQueueAddress,
    kKernargAddress,
    kDispatchId,
    kScratchAddress,
    kScratchSize,
    kWavesOf32 = 10,
  };

  bool Has(Property property) const { return Bit(properties, static_cast<unsigned>(property)); }

  // The words of the kernargs that the packet processor puts into user registers.
  uint32_t preloaded_words() const { return Field(preload, 0, 7); }
  uint32_t first_preloaded_word() const { return Field(preload, 7, 9); }

  uint32_t vector_registers() const { return 8 * (Field(resources_1, 0, 6) + 1); }
  uint32_t first_accumulator() const { return 4 * (Field(resources_3, 0, 6) + 1); }
  uint32_t user_registers() const { return Field(resources_2, 1, 5); }

  // The first value of the MODE register: rounding, subnormals, clamping of NaNs and IEEE mode.
  uint32_t mode() const {
    return Field(resources_1, 12, 8) | Field(resources_1, 21, 1) << 8 |
           Field(resources_1, 23, 1) << 9;
  }

  bool wants_scratch() const { return Bit(resources_2, 0); }
  bool wants_workgroup_id(unsigned axis) const { return Bit(resources_2, 7 + axis); }
  bool wants_workgroup_info() const { return Bit(resources_2, 10); }
  bool wants_work_item_id(unsigned axis) const { return axis <= Field(resources_2, 11, 2); }

  uint32_t group_segment_bytes;
  uint32_t private_segment_bytes;
  uint32_t kernarg_bytes;
  uint32_t unused_1;
  uint64_t entry_offset;
  uint32_t unused_2[5];
  uint32_t resources_3;
  uint32_t resources_1;
  uint32_t resources_2;
  uint16_t properties;
  uint16_t preload;
  uint32_t unused_3;
};
static_assert(sizeof(Descriptor) == 64);

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_DESCRIPTOR_H_
