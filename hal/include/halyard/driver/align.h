// Alignment arithmetic, for the core and the drivers.

#ifndef HALYARD_DRIVER_ALIGN_H_
#define HALYARD_DRIVER_ALIGN_H_

#include <cstdint>

namespace halyard::driver {

// In both functions, `alignment` must be a power of two.
constexpr uint64_t AlignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

constexpr bool IsAligned(uint64_t value, uint64_t alignment) {
  return (value & (alignment - 1)) == 0;
}

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_ALIGN_H_
