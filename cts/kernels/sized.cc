// A kernel whose GLSL variant alone declares a workgroup size.

#include "halyard/kernel.h"

HALYARD_KERNEL(number, uint32_t* to) {
  const halyard::kernel::Uint3 id = halyard::kernel::GlobalId();
  to[id.x * 2 + id.y] = id.x * 2 + id.y + 1;
}
