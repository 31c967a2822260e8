// Alignment arithmetic.

#ifndef HALYARD_DRIVERS_VULKAN_ROUND_UP_H_
#define HALYARD_DRIVERS_VULKAN_ROUND_UP_H_

#include <cstdint>

namespace halyard::vulkan {

constexpr uint64_t RoundUp(uint64_t value, uint64_t step) {
  return (value + step - 1) / step * step;
}

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_ROUND_UP_H_
