#include "kernels/add.h"

#include <cstdint>

#include "halyard/kernel.h"

HALYARD_KERNEL(add, const uint32_t* a, const uint32_t* b, uint32_t* sum,
               halyard::bench::Terms terms) {
  halyard::bench::Add(halyard::kernel::WorkgroupId().x, a, b, sum, terms);
}
