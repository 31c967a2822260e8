// Hand-written code for each vendor's own API, to compare Halyard with.

#ifndef HALYARD_TOOLS_BENCH_BASELINES_BASELINES_H_
#define HALYARD_TOOLS_BENCH_BASELINES_BASELINES_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/bench/loader.h"
#include "tools/bench/runner.h"

namespace halyard::bench {

// What a baseline needs to run on the same hardware as Halyard; copied from `DeviceInfo`.
struct Hardware {
  std::string uuid = {};
  uint32_t ordinal = 0;
  uint32_t compute_units = 0;
  std::vector<std::string> targets = {};
};

struct Baseline {
  std::string_view driver;
  std::string_view name;
  // Does no more than open the device and a queue, as the row `open` times it.
  absl::StatusOr<std::unique_ptr<Runner>> (*open)(const Hardware& hardware);
  // Null unless the driver runs SPIR-V. If `cache` is not null, pipelines are built through a
  // `VkPipelineCache` with those bytes. An empty `cache` is filled when a kernel has run.
  absl::StatusOr<std::unique_ptr<Loader>> (*open_loader)(const Hardware& hardware,
                                                         std::string* cache) = nullptr;
};

// Null if the driver has none.
const Baseline* FindBaseline(std::string_view driver);

// The PTX or code object that Halyard takes from the benchmark's bundle for this hardware.
absl::StatusOr<std::string> FindKernelCode(const Hardware& hardware);

absl::StatusOr<std::unique_ptr<Runner>> OpenAql(const Hardware& hardware);
absl::StatusOr<std::unique_ptr<Runner>> OpenCuda(const Hardware& hardware);
absl::StatusOr<std::unique_ptr<Runner>> OpenHip(const Hardware& hardware);
absl::StatusOr<std::unique_ptr<Runner>> OpenOpenMp(const Hardware& hardware);
absl::StatusOr<std::unique_ptr<Runner>> OpenVulkan(const Hardware& hardware);
absl::StatusOr<std::unique_ptr<Loader>> OpenVulkanLoader(const Hardware& hardware,
                                                         std::string* cache);

// Decompresses a bundle from `BundleLibrary` with one call, and computes no hash of its own.
absl::StatusOr<std::unique_ptr<char[]>> DecompressByHand(std::string_view bundle);

// `SumPart` for each of `sums`, in one parallel loop.
void SumPartsOnOpenMp(uint32_t threads, const uint64_t* words, std::span<uint64_t> sums);

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_BASELINES_BASELINES_H_
