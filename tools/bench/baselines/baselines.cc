#include "tools/bench/baselines/baselines.h"

#include <algorithm>

#include "bench_kernels.h"
#include "hal/core/executables/bundle.h"
#include "halyard/status_macros.h"

namespace halyard::bench {

const Baseline* FindBaseline(std::string_view driver) {
  static constexpr Baseline kBaselines[] = {
      {"cpu", "OpenMP", OpenOpenMp},
#ifdef HALYARD_BENCH_AQL
      {"amdgpu", "raw AQL", OpenAql},
#endif
#ifdef HALYARD_BENCH_CUDA
      {"cuda", "raw CUDA", OpenCuda},
#endif
#ifdef HALYARD_BENCH_HIP
      {"hip", "raw HIP", OpenHip},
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

absl::StatusOr<std::string> FindKernelCode(const Hardware& hardware) {
  HALYARD_ASSIGN_OR_RETURN(const internal::Bundle bundle, internal::ReadBundle(bench_kernels()));
  for (const std::string& target : hardware.targets) {
    const auto match = std::ranges::find(bundle.variants, target, &driver::Variant::target);
    if (match == bundle.variants.end()) continue;
    const std::span<const std::byte> image = match->images.front();
    return std::string(reinterpret_cast<const char*>(image.data()), image.size());
  }
  return absl::NotFoundError("the benchmark's kernels were not built for this device");
}

}  // namespace halyard::bench
