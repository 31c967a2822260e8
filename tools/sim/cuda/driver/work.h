// What streams and graphs carry out.

#ifndef HALYARD_TOOLS_SIM_CUDA_DRIVER_WORK_H_
#define HALYARD_TOOLS_SIM_CUDA_DRIVER_WORK_H_

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <variant>

#include "tools/sim/cuda/driver/module.h"
#include "tools/sim/cuda/ptx/launch.h"

namespace halyard::sim::cuda {

struct KernelRun {
  std::shared_ptr<const Module> module;
  ptx::Launch launch;
  bool allows_large_clusters = false;
};

// Both regions are cut to the bytes that are copied.
struct Copy {
  ptx::Region to;
  ptx::Region from;
};

struct Fill {
  ptx::Region to;
  uint32_t pattern;  // Repeated to fill all four bytes.
};

// Stores a word that the host may be reading.
struct Signal {
  ptx::Region to;
  uint64_t value;
};

struct HostCall {
  CUhostFn function;
  void* data;
};

using Work = std::variant<KernelRun, Copy, Fill, Signal, HostCall>;

// Whether `work` copies or fills part of `region`, or passes a kernel an address in it.
bool Uses(const Work& work, const ptx::Region& region);

// Does a little more of some work at each call, and says when it has finished. Throws a fault.
// A kernel that overlaps another gets a call with `is_early` before the other has run.
using Stepper = std::function<bool(bool is_early)>;

// `work` and `memory` must outlive the result.
Stepper Begin(const Work& work, ptx::GlobalMemory& memory, uint32_t seed);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_DRIVER_WORK_H_
