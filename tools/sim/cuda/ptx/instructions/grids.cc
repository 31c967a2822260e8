// What involves more than one workgroup: clusters, and the overlap of two grids.

#include "tools/sim/cuda/ptx/cluster.h"
#include "tools/sim/cuda/ptx/instructions/form.h"

namespace halyard::sim::cuda::ptx {
namespace {

const Instruction* ArriveAtCluster(Thread& thread, const Instruction& in) {
  thread.workgroup->cluster().Arrive(thread);
  return &in + 1;
}

const Instruction* WaitForCluster(Thread& thread, const Instruction& in) {
  return thread.workgroup->cluster().TryWait(thread) ? &in + 1
                                                     : thread.workgroup->Yield(thread, &in);
}

uint64_t MapToRank(uint64_t address, uint8_t rank) {
  return (address & ~(uint64_t{UINT8_MAX} << kRankShift)) | (uint64_t{rank} + 1) << kRankShift;
}

const Instruction* AwaitEarlierGrid(Thread& thread, const Instruction& in) {
  return thread.workgroup->AwaitEarlierGrid(thread, in);
}

// The stand-in starts a dependent grid as early as any trigger could.
constexpr Form kForms[] = {
    {"bar.cluster.arrive", kUntyped, "", ArriveAtCluster, kOrder | kUniform},
    {"bar.cluster.wait", kUntyped, "", WaitForCluster, kOrder | kUniform},
    {"mapa", kAddresses, "daa", Compute<MapToRank>, kSpace},
    {"griddepcontrol.wait", kUntyped, "", AwaitEarlierGrid},
    {"griddepcontrol.launch_dependents", kUntyped, "", Nothing},
};

}  // namespace

std::span<const Form> GridForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
