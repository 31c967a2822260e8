#include "tools/sim/cuda/ptx/cluster.h"

#include "tools/sim/cuda/error.h"

namespace halyard::sim::cuda::ptx {

Cluster::Cluster(const Launch& launch, GlobalMemory& memory) : launch_(launch) {
  while (workgroups_.size() < ClusterSizeOf(launch).volume())
    workgroups_.emplace_back(launch, memory, *this);
}

void Cluster::Start(uint64_t number, Random& random) {
  const Dim3 size = ClusterSizeOf(launch_);
  const Dim3 id = Unflatten(number, ClusterCountOf(launch_));
  for (size_t rank = 0; rank < workgroups_.size(); ++rank) {
    const Dim3 within = Unflatten(rank, size);
    workgroups_[rank].Start(
        {id.x * size.x + within.x, id.y * size.y + within.y, id.z * size.z + within.z}, random);
  }
  if (workgroups_.size() > 1) turn_ = random();
}

int Cluster::Run(int fuel, bool is_early) {
  is_early_ = is_early;
  do {
    turn_ = (turn_ + 1) % workgroups_.size();
  } while (workgroups_[turn_].finished());
  return workgroups_[turn_].Run(fuel);
}

uint64_t Cluster::live_threads() const {
  uint64_t count = 0;
  for (const Workgroup& workgroup : workgroups_) count += workgroup.live_threads();
  return count;
}

std::span<std::byte> Cluster::SharedOf(uint32_t rank) {
  if (rank >= workgroups_.size() || workgroups_[rank].finished()) {
    throw Error(CUDA_ERROR_ILLEGAL_ADDRESS, "access to the shared memory of rank ", rank,
                ", which has exited or does not exist");
  }
  return workgroups_[rank].shared();
}

void Cluster::Arrive(Thread& thread) {
  if (thread.cluster_phase)
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a second arrival at the cluster's barrier");
  thread.cluster_phase = phase_;
  ++arrived_;
}

bool Cluster::TryWait(Thread& thread) {
  if (!thread.cluster_phase)
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION,
                "a wait at the cluster's barrier without an arrival");
  if (thread.cluster_phase == phase_) {
    if (arrived_ < live_threads()) return false;
    ++phase_;
    arrived_ = 0;
  }
  thread.cluster_phase.reset();
  return true;
}

void Cluster::Leave(Thread& thread) {
  if (thread.cluster_phase == phase_) --arrived_;
  thread.cluster_phase.reset();
}

}  // namespace halyard::sim::cuda::ptx
