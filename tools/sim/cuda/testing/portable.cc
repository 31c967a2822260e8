// Portable kernels, which the CPU driver runs too.

#include <halyard/kernel.h>

#include "../../testing/functions.h"

namespace kernel = halyard::kernel;

#define SIM_KERNEL(name)                                            \
  HALYARD_KERNEL(name, uint64_t* out, const uint64_t* in) {         \
    const uint32_t i = kernel::GlobalId().x;                        \
    out[i] = halyard::sim::samples::name(in[2 * i], in[2 * i + 1]); \
  }
SIM_FUNCTIONS(SIM_KERNEL)

// Running sums within each workgroup of 64, and a histogram that they all share.
HALYARD_KERNEL(Scan, uint64_t* out, const uint64_t* in) {
  HALYARD_SHARED uint64_t sums[64];
  const uint32_t local = kernel::LocalId().x;
  const uint32_t i = kernel::GlobalId().x;
  sums[local] = in[i];
  for (uint32_t distance = 1; distance < 64; distance *= 2) {
    kernel::Barrier();
    const uint64_t before = local >= distance ? sums[local - distance] : 0;
    kernel::Barrier();
    sums[local] += before;
  }
  kernel::AtomicAdd(&out[i], sums[local]);
  kernel::AtomicAdd(&out[in[i] % 16], uint64_t{1});
}

HALYARD_KERNEL(Halves, uint64_t* out, const uint64_t* in) {
  using halyard::sim::samples::BitsOfReal;
  const uint32_t i = kernel::GlobalId().x;
  const float product = kernel::HalfToFloat(in[2 * i]) * kernel::HalfToFloat(in[2 * i + 1]);
  out[i] = BitsOfReal(kernel::HalfToFloat(kernel::FloatToHalf(product))) << 32 |
           BitsOfReal(kernel::Sqrt(product));
}
