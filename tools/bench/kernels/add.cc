#include "kernels/add.h"

#include <cstdint>

#include "halyard/kernel.h"

HALYARD_KERNEL(add, const uint32_t* a, const uint32_t* b, uint32_t* sum,
               halyard::bench::Terms terms) {
  halyard::bench::Add(halyard::kernel::WorkgroupId().x, a, b, sum, terms);
}

// These two are for the raw baselines, whose recordings find their buffers through a table in
// device memory.

HALYARD_KERNEL(bind_table, uint32_t** table, uint32_t* first, uint32_t* second, uint32_t* third) {
  table[0] = first;
  table[1] = second;
  table[2] = third;
}

HALYARD_KERNEL(add_replayed, uint32_t* const* a, uint32_t* const* b, uint32_t* const* sum,
               halyard::bench::Terms terms) {
  halyard::bench::Add(halyard::kernel::WorkgroupId().x, *a, *b, *sum, terms);
}
