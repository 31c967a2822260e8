#include <cstdint>

#include "halyard/kernel.h"

// Fills `x` with -3, -2, ..., 3, over and over.
HALYARD_KERNEL(sawtooth, float* x) {
  const uint32_t i = halyard::kernel::GlobalId().x;
  x[i] = static_cast<float>(i % 7) - 3;
}

HALYARD_KERNEL(relu, float* x) {
  const uint32_t i = halyard::kernel::GlobalId().x;
  if (x[i] < 0) x[i] = 0;
}
