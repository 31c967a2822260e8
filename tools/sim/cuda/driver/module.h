// Modules, and the images that they are loaded from.

#ifndef HALYARD_TOOLS_SIM_CUDA_DRIVER_MODULE_H_
#define HALYARD_TOOLS_SIM_CUDA_DRIVER_MODULE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tools/sim/cuda/driver/context.h"
#include "tools/sim/cuda/ptx/parser.h"
#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda {

inline constexpr uint32_t kMultiprocessors = 4;
inline constexpr uint32_t kFirstTargetWithClusters = 90;
inline constexpr uint32_t kMaxBlockThreads = 1024;
inline constexpr ptx::Dim3 kMaxBlock = {1024, 1024, 64};
inline constexpr ptx::Dim3 kMaxGrid = {0x7fff'ffff, 65'535, 65'535};

struct Module : Object {
  const char* kind() const override { return "module"; }

  std::shared_ptr<const ptx::Program> program;
  std::vector<uint64_t> variables;            // Their addresses.
  std::map<std::string, CUfunction> kernels;  // Those that were asked for.
  bool loaded = true;
};

struct Kernel : Object {
  uint32_t max_threads() const {
    const auto size = function->required_size ? function->required_size : function->maximum_size;
    return size && size->volume() < kMaxBlockThreads ? size->volume() : kMaxBlockThreads;
  }

  std::shared_ptr<const Module> module;
  const ptx::Function* function = nullptr;
  uint32_t max_dynamic_shared_bytes = 0;
  bool allows_large_clusters = false;
};

// Decodes PTX, a cubin or a fatbin; as in CUDA, the image gives its own length. A cubin's kernels
// have names and no code. Throws CUDA's error.
ptx::Program LoadImage(const void* image, const ptx::Machine& machine);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_DRIVER_MODULE_H_
