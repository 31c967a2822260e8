#include <halyard/kernel.h>

#include "kernels/mixing.h"

namespace hk = halyard::kernel;

// Each workgroup waits until all have arrived, and then stores their count.
HALYARD_KERNEL(meet, uint32_t* arrivals, uint32_t* counts) {
  hk::Barrier();
  if (hk::LocalId().x != 0) return;
  uint32_t count = hk::AtomicAdd(arrivals, 1) + 1;
  while (count < hk::WorkgroupCount().x) count = hk::AtomicAdd(arrivals, 0);
  counts[hk::WorkgroupId().x] = count;
}

HALYARD_KERNEL(mix_through, halyard::cts::Mixing mixing) {
  const uint32_t i = hk::GlobalId().x;
  mixing.to[i] = 3 * mixing.from[i] + mixing.add;
}

HALYARD_KERNEL(mix_awaiting, uint32_t* __restrict to, const uint32_t* __restrict from,
               const uint32_t* __restrict weight) {
  const uint32_t add = *weight;
  hk::AwaitEarlierWork();
  const uint32_t i = hk::GlobalId().x;
  to[i] = 3 * from[i] + add;
}

HALYARD_KERNEL(mix_awaiting_if, uint32_t* to, const uint32_t* from, uint32_t awaits) {
  if (awaits != 0) hk::AwaitEarlierWork();
  const uint32_t i = hk::GlobalId().x;
  to[i] = 3 * from[i] + 1;
}
