// Kernels that show a GPU's subgroups. Each has a twin in GLSL.

#include <halyard/kernel.h>

namespace kernel = halyard::kernel;

namespace {

#if defined(__AMDGCN__)

uint32_t Lane() { return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0)); }
uint32_t CountLanes() { return __builtin_popcountll(__builtin_amdgcn_ballot_w64(true)); }
uint32_t Shuffle(uint32_t value, uint32_t lane) {
  return __builtin_amdgcn_ds_bpermute(4 * lane, value);
}

#elif defined(__NVPTX__)

uint32_t Lane() { return __nvvm_read_ptx_sreg_laneid(); }
uint32_t CountLanes() { return __builtin_popcount(__nvvm_vote_ballot_sync(~0U, true)); }
uint32_t Shuffle(uint32_t value, uint32_t lane) {
  return __nvvm_shfl_sync_idx_i32(~0U, value, lane, 31);
}

#else  // On the host each invocation is a subgroup.

uint32_t Lane() { return 0; }
uint32_t CountLanes() { return 1; }
uint32_t Shuffle(uint32_t value, uint32_t /*lane*/) { return value; }

#endif

}  // namespace

// Writes how many lanes of each invocation's subgroup take part in a ballot.
HALYARD_KERNEL(count_lanes, uint32_t* to) { to[kernel::GlobalId().x] = CountLanes(); }

// Writes each invocation's lane, and three times that of its neighbour as the neighbour gave it.
HALYARD_KERNEL(swap_lanes, uint32_t* to) {
  const uint32_t i = kernel::GlobalId().x;
  to[2 * i] = Lane();
  to[2 * i + 1] = Shuffle(3 * Lane(), Lane() ^ 1);
}
