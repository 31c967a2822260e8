// One run of a kernel, in slices, so that other work can run in between.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_GRID_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_GRID_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>

#include "tools/sim/cuda/ptx/cluster.h"
#include "tools/sim/cuda/ptx/launch.h"
#include "tools/sim/random.h"

namespace halyard::sim::cuda::ptx {

// Only one cluster is resident at a time, unless the launch is cooperative.
class Grid : private GlobalMemory {
 public:
  // `launch` and `memory` must outlive the grid.
  Grid(const Launch& launch, GlobalMemory& memory, uint32_t seed)
      : memory_(memory), random_(seed), unstarted_(ClusterCountOf(launch).volume(), random_) {
    const uint64_t count = launch.cooperative ? ClusterCountOf(launch).volume() : 1;
    while (resident_.size() < count)
      resident_.emplace_back(launch, static_cast<GlobalMemory&>(*this))
          .Start(unstarted_.Take(), random_);
  }

  // Runs for about a millisecond at most, and says whether the kernel has finished. Throws a fault.
  bool Step(bool is_early) {
    for (int fuel = kFuel; fuel > 0 && !resident_.empty();) {
      Cluster& cluster = resident_.front();
      fuel = cluster.Run(fuel, is_early);
      if (!cluster.finished()) {
        resident_.splice(resident_.end(), resident_, resident_.begin());
      } else if (unstarted_.empty()) {
        resident_.pop_front();
      } else {
        cluster.Start(unstarted_.Take(), random_);
      }
    }
    return resident_.empty();
  }

 private:
  static constexpr int kFuel = 4096;

  Region Find(uint64_t address) override {
    if (address - kWorkspaceAddress >= sizeof(workspace_)) return memory_.Find(address);
    return {kWorkspaceAddress,
            sizeof(workspace_),
            {std::shared_ptr<void>(), reinterpret_cast<std::byte*>(&workspace_)},
            true};
  }

  GlobalMemory& memory_;
  Random random_;
  Shuffle unstarted_;
  std::list<Cluster> resident_;
  uint64_t workspace_ = 0;
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_GRID_H_
