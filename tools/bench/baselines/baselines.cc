#include "tools/bench/baselines/baselines.h"

namespace halyard::bench {

const Baseline* FindBaseline(std::string_view driver) {
  static constexpr Baseline kBaselines[] = {
      {"cpu", "OpenMP", OpenOpenMp},
#ifdef HALYARD_BENCH_CUDA
      {"cuda", "raw CUDA", OpenCuda},
#endif
#ifdef HALYARD_BENCH_VULKAN
      {"vulkan", "raw Vulkan", OpenVulkan},
#endif
  };
  for (const Baseline& baseline : kBaselines) {
    if (baseline.driver == driver) return &baseline;
  }
  return nullptr;
}

}  // namespace halyard::bench
