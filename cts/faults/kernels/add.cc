// The workload's executable. The core's fake driver acts the same one out.

#include <halyard/kernel.h>

HALYARD_GLOBAL uint32_t counter;

HALYARD_KERNEL(add, uint32_t* to, uint32_t n) {
  halyard::kernel::AwaitEarlierWork();
  halyard::kernel::AtomicAdd(to != nullptr ? to : &counter, n);
}
