// Detects overlap between ranges of memory, even if they were named through different buffers.

#ifndef HAL_CORE_MEMORY_REGION_H_
#define HAL_CORE_MEMORY_REGION_H_

#include <cstdint>

namespace halyard::internal {

// A range of memory. It keeps nothing alive.
struct Region {
  Region Slice(uint64_t offset_bytes, uint64_t slice_bytes) const {
    return {space, address + offset_bytes, host_address != 0 ? host_address + offset_bytes : 0,
            slice_bytes};
  }

  // Two imports of the same bytes may have different addresses on a device, so mapped memory is
  // compared as the host sees it.
  bool Overlaps(const Region& other) const {
    const bool mapped = host_address != 0 && other.host_address != 0;
    if (size_bytes == 0 || other.size_bytes == 0 || (!mapped && space != other.space)) return false;
    const uint64_t start = mapped ? host_address : address;
    const uint64_t other_start = mapped ? other.host_address : other.address;
    return start < other_start ? other_start - start < size_bytes
                               : start - other_start < other.size_bytes;
  }

  // The address space of `address`: a physical device, or a storage that has no fixed address.
  const void* space = nullptr;
  uint64_t address = 0;
  uint64_t host_address = 0;  // 0 if the host has no mapping.
  uint64_t size_bytes = 0;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_MEMORY_REGION_H_
