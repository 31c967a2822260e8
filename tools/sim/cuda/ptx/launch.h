// What a kernel is run with.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_LAUNCH_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_LAUNCH_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda::ptx {

// One allocation as kernels see it.
struct Region {
  uint64_t address = 0;
  uint64_t size = 0;
  std::shared_ptr<std::byte> bytes;
  bool writable = false;
};

class GlobalMemory {
 public:
  virtual ~GlobalMemory() = default;

  // The region that holds `address`, or an empty one.
  virtual Region Find(uint64_t address) = 0;
};

struct Launch {
  std::shared_ptr<const Program> program;
  const Function* kernel = nullptr;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> arguments;
  std::optional<Dim3> cluster = {};
  bool cooperative = false;
  bool overlaps = false;  // It may start before the kernel that it follows has ended.
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_LAUNCH_H_
