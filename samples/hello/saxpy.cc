#include <cstdint>

#include "halyard/kernel.h"

HALYARD_GLOBAL float bias;

HALYARD_KERNEL(saxpy, const float* x, float* y, float a, uint32_t n) {
  const uint32_t i = halyard::kernel::GlobalId().x;
  if (i < n) y[i] += a * x[i] + bias;
}
