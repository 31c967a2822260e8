// Special registers.

#include <chrono>
#include <functional>
#include <string_view>
#include <utility>

#include "tools/sim/cuda/ptx/cluster.h"
#include "tools/sim/cuda/ptx/instructions/control.h"
#include "tools/sim/cuda/ptx/workgroup.h"

namespace halyard::sim::cuda::ptx {
namespace {

Dim3 ThreadId(const Thread& t) { return Unflatten(t.index, t.workgroup->launch().block); }
Dim3 BlockSize(const Thread& t) { return t.workgroup->launch().block; }
Dim3 BlockId(const Thread& t) { return t.workgroup->id(); }
Dim3 GridSize(const Thread& t) { return t.workgroup->launch().grid; }
Dim3 ClusterSize(const Thread& t) { return ClusterSizeOf(t.workgroup->launch()); }
Dim3 ClusterCount(const Thread& t) { return ClusterCountOf(t.workgroup->launch()); }

template <typename Operation>
Dim3 ByCluster(const Thread& t) {
  const auto [x, y, z] = BlockId(t);
  const Dim3 size = ClusterSize(t);
  return {Operation()(x, size.x), Operation()(y, size.y), Operation()(z, size.z)};
}
constexpr auto kClusterId = ByCluster<std::divides<>>;
constexpr auto kIdInCluster = ByCluster<std::modulus<>>;

uint64_t RankInCluster(const Thread& t) {
  const auto [x, y, z] = kIdInCluster(t);
  return x + ClusterSize(t).x * (y + ClusterSize(t).y * z);
}
uint64_t RanksInCluster(const Thread& t) { return ClusterSize(t).volume(); }
uint64_t HasClusters(const Thread& t) { return t.workgroup->launch().cluster.has_value(); }

template <int Shift>
uint64_t Workspace(const Thread& t) {
  return t.workgroup->launch().cooperative ? kWorkspaceAddress >> Shift : 0;
}

template <Dim3 (*Vector)(const Thread&), uint32_t Dim3::* Axis>
uint64_t Part(const Thread& t) {
  return Vector(t).*Axis;
}

template <uint64_t Value>
uint64_t Fixed(const Thread& /*t*/) {
  return Value;
}

uint64_t Lane(const Thread& t) { return t.lane(); }
uint64_t Warp(const Thread& t) { return t.index / kWarpSize; }
uint64_t OwnLane(const Thread& t) { return uint64_t{1} << t.lane(); }
uint64_t LanesBelow(const Thread& t) { return OwnLane(t) - 1; }
uint64_t LanesUpTo(const Thread& t) { return 2 * OwnLane(t) - 1; }
uint64_t LanesAbove(const Thread& t) { return ~LanesUpTo(t); }
uint64_t LanesFrom(const Thread& t) { return ~LanesBelow(t); }
uint64_t DynamicBytes(const Thread& t) { return t.workgroup->launch().dynamic_shared_bytes; }
uint64_t SharedBytes(const Thread& t) { return t.workgroup->shared().size(); }

// A card's timer has an origin of its own, so it must not pass for any of the host's clocks.
template <int Shift>
uint64_t Nanoseconds(const Thread& /*t*/) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return ((uint64_t{1} << 60) + now.count()) >> Shift;
}

template <uint64_t (*Value)(const Thread&)>
const Instruction* Read(Thread& thread, const Instruction& in) {
  thread[in.slots[0]] = Value(thread);
  return &in + 1;
}

constexpr std::pair<std::string_view, Handler> kSpecialRegisters[] = {
    {"%tid.x", Read<Part<ThreadId, &Dim3::x>>},
    {"%tid.y", Read<Part<ThreadId, &Dim3::y>>},
    {"%tid.z", Read<Part<ThreadId, &Dim3::z>>},
    {"%ntid.x", Read<Part<BlockSize, &Dim3::x>>},
    {"%ntid.y", Read<Part<BlockSize, &Dim3::y>>},
    {"%ntid.z", Read<Part<BlockSize, &Dim3::z>>},
    {"%ctaid.x", Read<Part<BlockId, &Dim3::x>>},
    {"%ctaid.y", Read<Part<BlockId, &Dim3::y>>},
    {"%ctaid.z", Read<Part<BlockId, &Dim3::z>>},
    {"%nctaid.x", Read<Part<GridSize, &Dim3::x>>},
    {"%nctaid.y", Read<Part<GridSize, &Dim3::y>>},
    {"%nctaid.z", Read<Part<GridSize, &Dim3::z>>},
    {"%clusterid.x", Read<Part<kClusterId, &Dim3::x>>},
    {"%clusterid.y", Read<Part<kClusterId, &Dim3::y>>},
    {"%clusterid.z", Read<Part<kClusterId, &Dim3::z>>},
    {"%nclusterid.x", Read<Part<ClusterCount, &Dim3::x>>},
    {"%nclusterid.y", Read<Part<ClusterCount, &Dim3::y>>},
    {"%nclusterid.z", Read<Part<ClusterCount, &Dim3::z>>},
    {"%cluster_ctaid.x", Read<Part<kIdInCluster, &Dim3::x>>},
    {"%cluster_ctaid.y", Read<Part<kIdInCluster, &Dim3::y>>},
    {"%cluster_ctaid.z", Read<Part<kIdInCluster, &Dim3::z>>},
    {"%cluster_nctaid.x", Read<Part<ClusterSize, &Dim3::x>>},
    {"%cluster_nctaid.y", Read<Part<ClusterSize, &Dim3::y>>},
    {"%cluster_nctaid.z", Read<Part<ClusterSize, &Dim3::z>>},
    {"%cluster_ctarank", Read<RankInCluster>},
    {"%cluster_nctarank", Read<RanksInCluster>},
    {"%is_explicit_cluster", Read<HasClusters>},
    {"%envreg1", Read<Workspace<32>>},
    {"%envreg2", Read<Workspace<0>>},
    {"%laneid", Read<Lane>},
    {"%warpid", Read<Warp>},
    {"%smid", Read<Fixed<0>>},
    {"WARP_SZ", Read<Fixed<kWarpSize>>},
    {"%lanemask_eq", Read<OwnLane>},
    {"%lanemask_lt", Read<LanesBelow>},
    {"%lanemask_le", Read<LanesUpTo>},
    {"%lanemask_gt", Read<LanesAbove>},
    {"%lanemask_ge", Read<LanesFrom>},
    {"%dynamic_smem_size", Read<DynamicBytes>},
    {"%total_smem_size", Read<SharedBytes>},
    {"%clock", Read<Nanoseconds<0>>},
    {"%clock64", Read<Nanoseconds<0>>},
    {"%globaltimer", Read<Nanoseconds<0>>},
    {"%globaltimer_lo", Read<Nanoseconds<0>>},
    {"%globaltimer_hi", Read<Nanoseconds<32>>},
};

}  // namespace

Handler FindSpecialRegister(std::string_view name) {
  for (const auto& [known, handler] : kSpecialRegisters) {
    if (known == name) return handler;
  }
  return nullptr;
}

}  // namespace halyard::sim::cuda::ptx
