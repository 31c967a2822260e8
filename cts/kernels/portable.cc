// The kernels that every device runs.

#include <halyard/kernel.h>

#include "kernels/records.h"

namespace kernel = halyard::kernel;

HALYARD_GLOBAL float bias;
HALYARD_GLOBAL uint32_t totals[4];

HALYARD_KERNEL(nothing) {}

// Two runs with different `add` do not commute, so the result tells their order.
HALYARD_KERNEL(mix, uint32_t* to, const uint32_t* from, uint32_t add) {
  const uint32_t i = kernel::GlobalId().x;
  to[i] = 3 * from[i] + add;
}

HALYARD_KERNEL(count, uint32_t* counter) { kernel::AtomicAdd(counter, 1); }

// Reads early and writes late, so that whatever fails to wait for it sees a stale value.
HALYARD_KERNEL(churn, uint32_t* to, const uint32_t* from, uint32_t rounds) {
  uint32_t value = *from;
  for (uint32_t step = 0; step < rounds; ++step) value = (value ^ (value >> 7)) * 33 + step;
  *to = value;
}

HALYARD_KERNEL(saxpy, const float* x, float* y, float a, uint32_t n) {
  const uint32_t i = kernel::GlobalId().x;
  if (i < n) y[i] += a * x[i] + bias;
}

HALYARD_KERNEL(add_totals, const uint32_t* from) {
  const uint32_t i = kernel::GlobalId().x;
  totals[i] += from[i];
}

HALYARD_KERNEL(read_totals, uint32_t* to) {
  const uint32_t i = kernel::GlobalId().x;
  to[i] = totals[i];
}

// Twelve words for each invocation, in the order of the whole grid with x fastest.
HALYARD_KERNEL(ids, uint32_t* to) {
  const kernel::Uint3 id = kernel::GlobalId();
  const kernel::Uint3 size = kernel::WorkgroupSize();
  const kernel::Uint3 count = kernel::WorkgroupCount();
  const uint32_t first = 12 * ((id.z * count.y * size.y + id.y) * count.x * size.x + id.x);
  const kernel::Uint3 values[] = {kernel::LocalId(), kernel::WorkgroupId(), size, count};
  for (uint32_t i = 0; i < 4; ++i) {
    to[first + 3 * i] = values[i].x;
    to[first + 3 * i + 1] = values[i].y;
    to[first + 3 * i + 2] = values[i].z;
  }
}

// Reverses each workgroup's words; at most 64.
HALYARD_KERNEL(reverse, uint32_t* words) {
  HALYARD_SHARED uint32_t tile[64];
  const uint32_t local = kernel::LocalId().x;
  tile[local] = words[kernel::GlobalId().x];
  kernel::Barrier();
  words[kernel::GlobalId().x] = tile[kernel::WorkgroupSize().x - 1 - local];
}

// Sums each workgroup's words as a tree. The size is a power of two, with a shared word for each.
HALYARD_KERNEL(sum, uint32_t* to, const uint32_t* from) {
  uint32_t* partial = kernel::DynamicShared<uint32_t>();
  const uint32_t local = kernel::LocalId().x;
  partial[local] = from[kernel::GlobalId().x];
  for (uint32_t stride = kernel::WorkgroupSize().x / 2; stride > 0; stride /= 2) {
    kernel::Barrier();
    if (local < stride) partial[local] += partial[local + stride];
  }
  if (local == 0) to[kernel::WorkgroupId().x] = partial[0];
}

// Four invocations pass values on through declared memory, and through both ends of that many
// dynamic words.
HALYARD_KERNEL(both_shared, uint32_t* to, uint32_t words) {
  HALYARD_SHARED uint32_t declared[4];
  uint32_t* dynamic = kernel::DynamicShared<uint32_t>();
  const uint32_t local = kernel::LocalId().x;
  declared[local] = 10 + local;
  dynamic[local] = 20 + local;
  dynamic[words - 4 + local] = 30 + local;
  kernel::Barrier();
  const uint32_t next = (local + 1) % 4;
  to[local] = declared[next];
  to[4 + local] = dynamic[next];
  to[8 + local] = dynamic[words - 4 + next];
}

// The bits of each argument, widened.
HALYARD_KERNEL(echo_scalars, uint8_t a, uint64_t b, uint16_t c, uint64_t* to, float d, int8_t e,
               double f, int32_t g) {
  to[0] = a;
  to[1] = b;
  to[2] = c;
  to[3] = __builtin_bit_cast(uint32_t, d);
  to[4] = static_cast<uint64_t>(int64_t{e});
  to[5] = __builtin_bit_cast(uint64_t, f);
  to[6] = static_cast<uint64_t>(int64_t{g});
}

HALYARD_KERNEL(echo_struct, uint64_t* to, uint8_t before, halyard::cts::Mixed mixed,
               uint32_t after) {
  to[0] = before;
  to[1] = mixed.narrow;
  to[2] = mixed.wide;
  for (uint32_t i = 0; i < 3; ++i) to[3 + i] = mixed.halves[i];
  to[6] = after;
}

HALYARD_KERNEL(echo_block, uint32_t* to, halyard::cts::Block block) {
  const uint32_t i = kernel::GlobalId().x;
  to[i] = block.words[i];
}

// A host object declares the alignment of every pointer, and PTX only when told.
#ifdef __NVPTX__
#define ALIGNED_TO_8 __attribute__((align_value(8)))
#else
#define ALIGNED_TO_8
#endif

HALYARD_KERNEL(echo_address, uint64_t* ALIGNED_TO_8 to, const uint32_t* pointer) {
  *to = reinterpret_cast<uint64_t>(pointer);
}

// Follows each address in `table`.
HALYARD_KERNEL(gather, uint32_t* to, const uint32_t* const* table) {
  const uint32_t i = kernel::GlobalId().x;
  to[i] = *table[i];
}
