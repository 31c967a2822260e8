// Workgroups that run at the same time and reach each other's shared memory. In a launch without
// clusters, each has one workgroup.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_CLUSTER_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_CLUSTER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>

#include "tools/sim/cuda/ptx/launch.h"
#include "tools/sim/cuda/ptx/workgroup.h"
#include "tools/sim/random.h"

namespace halyard::sim::cuda::ptx {

class Cluster {
 public:
  Cluster(const Launch& launch, GlobalMemory& memory);

  // Begins the cluster with this number, x fastest. The one before must have finished.
  void Start(uint64_t number, Random& random);
  bool finished() const { return live_threads() == 0; }

  // Gives one of the unfinished workgroups a turn, as `Workgroup::Run` does. If `is_early`, the
  // kernel that this one overlaps has not ended.
  int Run(int fuel, bool is_early);

  // The rest is for instructions.
  bool is_early() const { return is_early_; }
  std::span<std::byte> SharedOf(uint32_t rank);
  void Arrive(Thread& thread);
  // Returns false until all the threads that have not exited have arrived.
  bool TryWait(Thread& thread);
  void Leave(Thread& thread);

 private:
  uint64_t live_threads() const;

  const Launch& launch_;
  std::deque<Workgroup> workgroups_;  // By rank.
  size_t turn_ = 0;
  bool is_early_ = false;
  uint64_t phase_ = 0;  // How often the barrier has opened.
  uint64_t arrived_ = 0;
};

inline Dim3 ClusterSizeOf(const Launch& launch) { return launch.cluster.value_or(Dim3()); }

inline Dim3 ClusterCountOf(const Launch& launch) {
  const Dim3 size = ClusterSizeOf(launch);
  return {launch.grid.x / size.x, launch.grid.y / size.y, launch.grid.z / size.z};
}

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_CLUSTER_H_
