// A second source, whose functions and variables language.cc uses.

#include <halyard/kernel.h>

#include "kernels/shared.h"

HALYARD_GLOBAL uint32_t divisions = 100;

namespace {

// language.cc has another function of this name.
uint32_t Private() { return 2; }

}  // namespace

namespace halyard::cts::language {

const uint16_t kSquares[8] = {0, 1, 4, 9, 16, 25, 36, 49};

Division Divide(uint32_t dividend, uint32_t divisor) {
  kernel::AtomicAdd(&divisions, 1);
  return {dividend / divisor, dividend % divisor};
}

void AddTo(uint32_t* word, uint32_t amount) { *word += amount; }

}  // namespace halyard::cts::language

HALYARD_KERNEL(call_private, uint32_t* to) { *to = Private(); }
