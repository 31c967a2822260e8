// The kernels of translated_test.cc, which differ by the level that they are compiled for.

#include <halyard/kernel.h>

#ifndef HALYARD_VULKAN
#define HALYARD_VULKAN 0
#endif

HALYARD_GLOBAL uint32_t offset = 100;

HALYARD_KERNEL(report_level, uint32_t* to) { *to = offset + HALYARD_VULKAN; }

// From level 1 on, this needs the device's own halves.
HALYARD_KERNEL(round_to_halves, const float* from, uint32_t* to) {
  const uint32_t i = halyard::kernel::WorkgroupId().x;
  to[i] = HALYARD_VULKAN << 16 | halyard::kernel::FloatToHalf(from[i]);
}

// Each invocation leaves the loop in another iteration, with the word that it has just loaded.
HALYARD_KERNEL(find_above, const uint32_t* words, uint32_t* to) {
  const uint32_t i = halyard::kernel::LocalId().x;
  while (*words <= i) ++words;
  to[i] = *words;
}

#if HALYARD_VULKAN >= 1
HALYARD_KERNEL(from_level_1, uint32_t* to) { *to = 1; }
#endif
