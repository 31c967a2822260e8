// Kernels that show a GPU's subgroups.

#include <halyard/kernel.h>

namespace kernel = halyard::kernel;

// Writes how many lanes of each invocation's subgroup take part in a ballot.
HALYARD_KERNEL(count_lanes, uint32_t* to) {
  to[kernel::GlobalId().x] = __builtin_popcountll(kernel::Ballot(true));
}

// Writes each invocation's lane, and three times that of its neighbour as the neighbour gave it.
HALYARD_KERNEL(swap_lanes, uint32_t* to) {
  const uint32_t i = kernel::GlobalId().x;
  const uint32_t lane = kernel::LaneId();
  to[2 * i] = lane;
  to[2 * i + 1] = kernel::Shuffle(3 * lane, lane ^ 1);
}
