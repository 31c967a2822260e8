// One run of a kernel, in slices, so that other work can run in between.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_GRID_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_GRID_H_

#include <cstdint>

#include "tools/sim/cuda/ptx/launch.h"
#include "tools/sim/cuda/ptx/workgroup.h"
#include "tools/sim/random.h"

namespace halyard::sim::cuda::ptx {

class Grid {
 public:
  // `launch` and `memory` must outlive the grid.
  Grid(const Launch& launch, GlobalMemory& memory, uint32_t seed)
      : random_(seed), unstarted_(launch.grid.volume(), random_), workgroup_(launch, memory) {}

  // Runs for about a millisecond at most, and says whether the kernel has finished. Throws a fault.
  bool Step() {
    for (int fuel = kFuel; fuel > 0; fuel = workgroup_.Run(fuel)) {
      if (!workgroup_.finished()) continue;
      if (unstarted_.empty()) return true;
      workgroup_.Start(unstarted_.Take(), random_);
    }
    return false;
  }

 private:
  static constexpr int kFuel = 4096;

  Random random_;
  Shuffle unstarted_;
  Workgroup workgroup_;
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_GRID_H_
