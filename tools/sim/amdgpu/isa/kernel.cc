#include "tools/sim/amdgpu/isa/kernel.h"

#include <cstring>

#include "tools/sim/amdgpu/isa/fail.h"
#include "tools/sim/amdgpu/isa/lanes.h"

namespace halyard::sim::amdgpu::isa {
namespace {

using Property = Descriptor::Property;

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
  if (descriptor.Has(Property::kWavesOf32)) Illegal("the kernel is for waves of 32 lanes");
}

std::vector<uint32_t> UserRegisters(const Kernel& kernel, AddressSpace& memory) {
  const Launch& launch = kernel.launch;
  const Descriptor& descriptor = kernel.descriptor;
  std::vector<uint32_t> registers;
  const auto add_pair = [&](Property property, uint64_t value) {
    if (!descriptor.Has(property)) return;
    registers.push_back(Low(value));
    registers.push_back(High(value));
  };
  constexpr uint64_t kSwizzled = uint64_t{1} << 63;
  constexpr uint32_t kAddsLaneWithStrideOf64 = 7 << 21;
  add_pair(Property::kScratchBuffer, kScratchBase | kSwizzled);
  add_pair(Property::kScratchBuffer, Join(~0U, kAddsLaneWithStrideOf64));
  add_pair(Property::kPacketAddress, launch.packet_address);
  add_pair(Property::kQueueAddress, launch.queue_address);
  add_pair(Property::kKernargAddress, launch.kernarg_address);
  add_pair(Property::kDispatchId, launch.dispatch_id);
  add_pair(Property::kScratchAddress, kScratchBase);
  if (descriptor.Has(Property::kScratchSize)) registers.push_back(kernel.scratch_bytes);
  const uint64_t preloaded = launch.kernarg_address + 4 * descriptor.first_preloaded_word();
  for (unsigned i = 0; i < descriptor.preloaded_words(); ++i) {
    std::memcpy(&registers.emplace_back(), memory.Read(preloaded + 4 * i, 4), 4);
  }
  registers.resize(descriptor.user_registers(), kPoison);
  return registers;
}

}  // namespace

Kernel Kernel::Read(const Launch& launch, AddressSpace& memory) {
  Kernel kernel;
  kernel.launch = launch;
  Descriptor& descriptor = kernel.descriptor;
  std::memcpy(&descriptor, memory.Read(launch.kernel_object, sizeof(descriptor)),
              sizeof(descriptor));
  Check(launch, descriptor);

  kernel.entry = launch.kernel_object + descriptor.entry_offset;
  // Firmware that preloads arguments skips the code that would load them.
  if (descriptor.preloaded_words() != 0) kernel.entry += 256;
  kernel.vector_registers = descriptor.vector_registers();
  kernel.first_accumulator = launch.target == Target::kGfx908 ? kernel.vector_registers / 2
                                                              : descriptor.first_accumulator();
  kernel.scratch_bytes = (launch.private_segment_bytes + 15) / 16 * 16;
  kernel.user_registers = UserRegisters(kernel, memory);
  return kernel;
}

}  // namespace halyard::sim::amdgpu::isa
