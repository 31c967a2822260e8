// C++ in one bundle with the GLSL kernels.

#include <halyard/kernel.h>

HALYARD_GLOBAL uint32_t totals[4] = {1, 2, 3, 4};

// On Vulkan, name_language.comp takes its place.
HALYARD_KERNEL(name_language, uint32_t* to) { *to = 'C'; }

HALYARD_KERNEL(double_totals) { totals[halyard::kernel::GlobalId().x] *= 2; }
