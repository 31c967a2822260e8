#include "tools/sim/amdgpu/isa/address_space.h"

#include <algorithm>

#include "tools/sim/amdgpu/isa/fail.h"

namespace halyard::sim::amdgpu::isa {

void AddressSpace::CheckIsFenced(uint64_t address, uint64_t size) const {
  if (!unfenced_.Overlaps(address, size)) return;
  Violation(Hex{address},
            " was written by an earlier dispatch with no release and then an acquire since");
}

std::byte* AddressSpace::Open(uint64_t address, uint64_t size, Fault::Kind use, Window& window) {
  window = Find(address, use);
  const uint64_t offset = address - window.address;
  if (offset + size <= window.size) return window.bytes + offset;
  Straddler& straddler = straddlers_.emplace_back(Straddler{address, size, use});
  for (uint64_t i = 0; i < size; ++i) straddler.bytes()[i] = *Locate(address + i, 1, use, window);
  return straddler.bytes();
}

void AddressSpace::Commit() {
  Window window;
  for (Straddler& straddler : straddlers_) {
    if (straddler.use != Fault::Kind::kWrite) continue;
    for (uint64_t i = 0; i < straddler.size; ++i) {
      *Locate(straddler.address + i, 1, straddler.use, window) = straddler.bytes()[i];
    }
  }
  straddlers_.clear();
}

AddressSpace::Window AddressSpace::Find(uint64_t address, Fault::Kind use) {
  const auto holds = [&](const Region& region) { return address - region.address < region.size; };
  constexpr ptrdiff_t kRecent = 32;  // A slice can touch thousands of single pages.
  const auto known =
      std::find_if(regions_.end() - std::min(kRecent, std::ssize(regions_)), regions_.end(), holds);
  const Region& region =
      known != regions_.end() ? *known : regions_.emplace_back(memory_.Find(address));
  const auto refuse = [&](const char* why) { throw Fault(use, Text(Hex{address}, why), address); };
  if (!holds(region)) refuse(" is not mapped on this GPU");
  if (use == Fault::Kind::kWrite && !region.writable) refuse(" is not writable");
  if (use == Fault::Kind::kExecute && !region.executable) refuse(" is not executable");
  return {region.address, region.size, region.bytes.get()};
}

}  // namespace halyard::sim::amdgpu::isa
