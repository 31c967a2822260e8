#include "cts/sim/amdgpu/isa/address_space.h"

#include <algorithm>

#include "cts/sim/amdgpu/isa/fail.h"

namespace halyard::sim::amdgpu::isa {

AddressSpace::Window AddressSpace::Open(uint64_t address, uint64_t size, Fault::Kind use) {
  Window window = Find(address, use);
  while (address - window.address + size > window.size) {
    const uint64_t end = window.address + window.size;
    const Window next = Find(end, use);
    if (next.bytes + (end - next.address) != window.bytes + window.size) {
      Violation("one access straddles two allocations at " + Hex(end));
    }
    window.size = next.address + next.size - window.address;
  }
  return window;
}

AddressSpace::Window AddressSpace::Find(uint64_t address, Fault::Kind use) {
  const auto holds = [&](const Region& region) { return address - region.address < region.size; };
  const auto known = std::ranges::find_if(regions_, holds);
  const Region& region =
      known != regions_.end() ? *known : regions_.emplace_back(memory_.Find(address));
  const auto refuse = [&](const char* why) { throw Fault(use, Hex(address) + why, address); };
  if (!holds(region)) refuse(" is not mapped on this GPU");
  if (use == Fault::Kind::kWrite && !region.writable) refuse(" is not writable");
  if (use == Fault::Kind::kExecute && !region.executable) refuse(" is not executable");
  return {region.address, region.size, region.bytes.get()};
}

}  // namespace halyard::sim::amdgpu::isa
