// What only a host shared object can have.

#include <halyard/kernel.h>

HALYARD_GLOBAL uint32_t primes[4] = {2, 3, 5, 7};

// Adds to a word of its own, so a second call for one workgroup would show.
HALYARD_WORKGROUP_KERNEL(per_workgroup, uint32_t* to) {
  to[workgroup.id.y * workgroup.count.x + workgroup.id.x] +=
      100 * workgroup.size.x + 10 * workgroup.id.y + workgroup.id.x;
}
