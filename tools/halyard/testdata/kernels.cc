// Kernels for the tests of the `halyard` command.

#include <cstdint>
#include <cstring>

#include "halyard/kernel.h"

using halyard::kernel::Uint3;

HALYARD_GLOBAL uint32_t offsets[4];
HALYARD_GLOBAL uint32_t calls;

HALYARD_KERNEL(add_words, const uint32_t* from, uint32_t* to, uint32_t count) {
  ++calls;
  for (uint32_t i = 0; i < count; ++i) to[i] += (from != nullptr ? from[i] : 7) + offsets[i % 4];
}

// The grid's shape, by way of workgroup memory.
HALYARD_KERNEL(report_grid, uint32_t* to) {
  const Uint3 id = halyard::kernel::GlobalId();
  if (id.x + id.y + id.z != 0) return;
  auto* shared = halyard::kernel::DynamicShared<Uint3>();
  shared[0] = halyard::kernel::WorkgroupCount();
  shared[1] = halyard::kernel::WorkgroupSize();
  std::memcpy(to, shared, 2 * sizeof(Uint3));
}

HALYARD_KERNEL(copy_bytes, const char* from, char* to, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) to[i] = from[i];
}

HALYARD_KERNEL(echo, uint64_t* to, uint8_t a, uint16_t b, uint32_t c, uint64_t d) {
  to[0] = a;
  to[1] = b;
  to[2] = c;
  to[3] = d;
}

HALYARD_KERNEL(echo_floats, uint64_t* to, uint8_t a, uint16_t b, float c, double d) {
  to[0] = a;
  to[1] = b;
  to[2] = __builtin_bit_cast(uint32_t, c);
  to[3] = __builtin_bit_cast(uint64_t, d);
}
