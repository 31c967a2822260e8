// Decodes a PTX module.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_PARSER_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_PARSER_H_

#include <cstdint>
#include <functional>
#include <string_view>

#include "tools/sim/cuda/ptx/launch.h"
#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda::ptx {

// The driver and card that the module is for.
struct Machine {
  uint32_t newest_version = 0;  // 87 for PTX 8.7.
  uint32_t target = 0;          // 80 for sm_80.
  // Gives the global memory for a variable.
  std::function<Region(uint64_t size, uint32_t alignment, bool writable)> allocate;
  bool compiles = true;
};

// Throws an `Error` whose message is the JIT's log.
Program Parse(std::string_view text, const Machine& machine);

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_PARSER_H_
