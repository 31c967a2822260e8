// The kernels of the simulator's own tests. Each takes the fixture's `Arguments`, or their start.
// They are built to have `to` preloaded.

#include <cstdint>

#include "halyard/kernel.h"

namespace kernel = halyard::kernel;

HALYARD_KERNEL(add, uint32_t* to, const uint32_t* from, uint32_t value) {
  const uint32_t i = kernel::GlobalId().x;
  to[i] = from[i] + value;
}

// Appends to the list that follows its length in `to`.
HALYARD_KERNEL(append, uint32_t* to, const uint32_t* /*from*/, uint32_t value) {
  to[kernel::AtomicAdd(to, 1U) + 1] = value;
}

// Sets `to`, and then runs until `from` is set.
HALYARD_KERNEL(spin, uint32_t* to, const uint32_t* from) {
  __atomic_store_n(to, 1, __ATOMIC_RELEASE);
  while (__atomic_load_n(from, __ATOMIC_ACQUIRE) == 0) {
  }
}

HALYARD_KERNEL(publish, uint32_t* to, const uint32_t* /*from*/, uint32_t value) {
  __atomic_store_n(to, value, __ATOMIC_RELEASE);
}

HALYARD_KERNEL(use_scratch, uint32_t* to, const uint32_t* /*from*/, uint32_t value) {
  volatile uint32_t squares[32];
  for (uint32_t i = 0; i < 32; ++i) squares[i] = i * i;
  *to = squares[value];
}

HALYARD_KERNEL(trap, uint32_t* /*to*/) { __builtin_trap(); }
