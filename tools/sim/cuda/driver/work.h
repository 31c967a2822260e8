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

struct HostCall {
  CUhostFn function;
  void* data;
};

using Work = std::variant<KernelRun, Copy, Fill, HostCall>;

// Whether `work` copies or fills part of `region`, or passes a kernel an address in it.
bool Uses(const Work& work, const ptx::Region& region);

// Does a little more of some work at each call, and says when it has finished. Throws a fault.
using Stepper = std::function<bool()>;

// `work` and `memory` must outlive the result.
Stepper Begin(const Work& work, ptx::GlobalMemory& memory, uint32_t seed);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_DRIVER_WORK_H_
