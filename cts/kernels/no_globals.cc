// An executable without globals, whose dispatches conflict only through their arguments.

#include <halyard/kernel.h>

HALYARD_KERNEL(mix, uint32_t* to, const uint32_t* from, uint32_t add) {
  const uint32_t i = halyard::kernel::GlobalId().x;
  to[i] = 3 * from[i] + add;
}
