#ifndef HAL_SRC_BASE_ALIGN_H_
#define HAL_SRC_BASE_ALIGN_H_

#include <cstdint>

namespace halyard::internal {

// In both, `alignment` is a power of two.
constexpr uint64_t AlignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

constexpr bool IsAligned(uint64_t value, uint64_t alignment) {
  return (value & (alignment - 1)) == 0;
}

}  // namespace halyard::internal

#endif  // HAL_SRC_BASE_ALIGN_H_
