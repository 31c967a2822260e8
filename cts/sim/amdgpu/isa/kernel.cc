#include "cts/sim/amdgpu/isa/kernel.h"

#include <cstring>

#include "cts/sim/amdgpu/isa/fail.h"
#include "cts/sim/amdgpu/isa/lanes.h"

namespace halyard::sim::amdgpu::isa {
namespace {

// The older amd_kernel_code_t, which ROCr's blit kernels have, puts its fields in the same places.
struct Descriptor {
  uint32_t group_segment_bytes;
  uint32_t private_segment_bytes;
  uint64_t unused_1;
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

void CheckSize(const char* segment, uint32_t given, uint32_t needed, uint32_t most) {
  if (given >= needed && given <= most) return;
  Violation("the packet gives ", given, " bytes of ", segment, ", not ", needed, " to ", most);
}

void Check(const Launch& launch, const Descriptor& descriptor) {
  CheckSize("LDS", launch.group_segment_bytes, descriptor.group_segment_bytes,
            (launch.target == Target::kGfx950 ? 160 : 64) << 10);
  CheckSize("scratch", launch.private_segment_bytes, descriptor.private_segment_bytes, 128 << 10);
  const auto [x, y, z] = launch.workgroup_size;
  const uint64_t work_items = uint64_t{x} * y * z;
  if (work_items == 0 || work_items > 1024) {
    Violation("a workgroup has ", work_items, " work-items, not 1 to 1024");
  }
  if (Bit(descriptor.properties, 10)) Illegal("the kernel is for waves of 32 lanes");
}

std::vector<uint32_t> UserRegisters(const Kernel& kernel, const Descriptor& descriptor,
                                    AddressSpace& memory) {
  const Launch& launch = kernel.launch;
  std::vector<uint32_t> registers;
  const auto add_pair = [&](unsigned property, uint64_t value) {
    if (!Bit(descriptor.properties, property)) return;
    registers.push_back(Field(value, 0, 32));
    registers.push_back(Field(value, 32, 32));
  };
  constexpr uint64_t kSwizzled = uint64_t{1} << 63;
  constexpr uint32_t kAddsLaneWithStrideOf64 = 7 << 21;
  add_pair(0, kScratchBase | kSwizzled);
  add_pair(0, Join(~0U, kAddsLaneWithStrideOf64));
  add_pair(1, launch.packet_address);
  add_pair(2, launch.queue_address);
  add_pair(3, launch.kernarg_address);
  add_pair(4, launch.dispatch_id);
  add_pair(5, kScratchBase);
  if (Bit(descriptor.properties, 6)) registers.push_back(kernel.scratch_bytes);
  const uint64_t preloaded = launch.kernarg_address + 4 * Field(descriptor.preload, 7, 9);
  for (unsigned i = 0; i < Field(descriptor.preload, 0, 7); ++i) {
    std::memcpy(&registers.emplace_back(), memory.Read(preloaded + 4 * i, 4), 4);
  }
  registers.resize(Field(descriptor.resources_2, 1, 5), kPoison);
  return registers;
}

}  // namespace

Kernel Kernel::Read(const Launch& launch, AddressSpace& memory) {
  Descriptor descriptor;
  std::memcpy(&descriptor, memory.Read(launch.kernel_object, 64), 64);
  Check(launch, descriptor);

  Kernel kernel;
  kernel.launch = launch;
  kernel.entry = launch.kernel_object + descriptor.entry_offset;
  // Firmware that preloads arguments skips the code that would load them.
  if (Field(descriptor.preload, 0, 7) != 0) kernel.entry += 256;
  kernel.mode = Field(descriptor.resources_1, 12, 8) | Field(descriptor.resources_1, 21, 1) << 8 |
                Field(descriptor.resources_1, 23, 1) << 9;
  kernel.vector_registers = 8 * (Field(descriptor.resources_1, 0, 6) + 1);
  kernel.first_accumulator = launch.target == Target::kGfx908
                                 ? kernel.vector_registers / 2
                                 : 4 * (Field(descriptor.resources_3, 0, 6) + 1);
  kernel.scratch_bytes = (launch.private_segment_bytes + 15) / 16 * 16;
  kernel.user_registers = UserRegisters(kernel, descriptor, memory);
  kernel.wants_scratch = Bit(descriptor.resources_2, 0);
  kernel.workgroup_id_axes = Field(descriptor.resources_2, 7, 3);
  kernel.wants_workgroup_info = Bit(descriptor.resources_2, 10);
  kernel.work_item_id_axes = Field(descriptor.resources_2, 11, 2) + 1;
  return kernel;
}

}  // namespace halyard::sim::amdgpu::isa
