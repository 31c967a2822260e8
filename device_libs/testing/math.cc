#include <cstdint>

#include "halyard/kernel.h"

namespace kernel = halyard::kernel;

// Four results for each input.
HALYARD_KERNEL(functions, float* to, const float* from) {
  const uint32_t i = kernel::GlobalId().x;
  to[4 * i] = kernel::Exp(from[i]);
  to[4 * i + 1] = kernel::Sqrt(from[i]);
  to[4 * i + 2] = kernel::Sin(from[i]);
  to[4 * i + 3] = kernel::Cos(from[i]);
}
