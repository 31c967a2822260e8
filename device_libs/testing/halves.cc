#include <cstdint>

#include "halyard/kernel.h"

namespace kernel = halyard::kernel;

// In a file of its own, so that the test's GPU code is linked from two.
HALYARD_KERNEL(round_to_half, uint32_t* bits, float* values) {
  const uint32_t i = kernel::GlobalId().x;
  const uint16_t half = kernel::FloatToHalf(values[i]);
  bits[i] = half;
  values[i] = kernel::HalfToFloat(half);
}
