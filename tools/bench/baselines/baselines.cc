#include "tools/bench/baselines/baselines.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "bench_kernels.h"
#include "hal/core/executables/bundle.h"
#include "halyard/status_macros.h"
#include "tools/bench/kernel_library.h"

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
      {"vulkan", "raw Vulkan", OpenVulkan, OpenVulkanLoader},
#endif
  };
  for (const Baseline& baseline : kBaselines) {
    if (baseline.driver == driver) return &baseline;
  }
  return nullptr;
}

absl::StatusOr<std::string> FindKernelCode(const Hardware& hardware) {
  HALYARD_ASSIGN_OR_RETURN(const auto parts, internal::ReadBundles(bench_kernels()));
  const internal::Bundle& bundle = parts.front();
  for (const std::string& target : hardware.targets) {
    const auto match = std::ranges::find(bundle.variants, target, &driver::Variant::target);
    if (match == bundle.variants.end()) continue;
    const std::span<const std::byte> image = match->images.front();
    return std::string(reinterpret_cast<const char*>(image.data()), image.size());
  }
  return absl::NotFoundError("the benchmark's kernels were not built for this device");
}

absl::StatusOr<std::unique_ptr<char[]>> DecompressByHand(std::string_view bundle) {
  constexpr size_t kMethodOffset = 6;
  constexpr size_t kSizeOffset = 12;
  size_t size = 0;
  std::memcpy(&size, &bundle[kSizeOffset], sizeof(uint32_t));
  auto plain = std::make_unique_for_overwrite<char[]>(size);
  const std::string_view body = bundle.substr(kBundleHeaderBytes);
  const bool succeeded =
      bundle[kMethodOffset] == 0
          ? uncompress(reinterpret_cast<Bytef*>(plain.get()), &size,
                       reinterpret_cast<const Bytef*>(body.data()), body.size()) == Z_OK
          : ZSTD_decompress(plain.get(), size, body.data(), body.size()) == size;
  if (!succeeded) return absl::InternalError("the bundle could not be decompressed");
  return plain;
}

}  // namespace halyard::bench
