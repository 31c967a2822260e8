// The rows that load a bundle of many SPIR-V modules and find one kernel.

#include <functional>
#include <iostream>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "tools/bench/kernel_library.h"
#include "tools/bench/loader.h"
#include "tools/bench/rows/rows.h"

namespace halyard::bench {
namespace {

constexpr uint32_t kManyModules = 2000;
constexpr uint32_t kFewModules = 10;

class HalyardLoader final : public Loader {
 public:
  explicit HalyardLoader(const Device& device) : device_(device) {}

  absl::Status Load(std::string_view bundle, const std::string& name, uint32_t seed) override {
    HALYARD_ASSIGN_OR_RETURN(const Executable program,
                             device_.LoadExecutable(std::as_bytes(std::span(bundle))));
    HALYARD_ASSIGN_OR_RETURN(kernel_, program.FindKernel(name, {.constants = {{0, seed}}}));
    return absl::OkStatus();
  }

  absl::StatusOr<uint32_t> Run() override {
    HALYARD_ASSIGN_OR_RETURN(const Queue queue, device_.CreateQueue());
    HALYARD_ASSIGN_OR_RETURN(const Buffer buffer,
                             device_.Allocate(sizeof(Table), {.memory = Memory::kHost}));
    Table& table = *reinterpret_cast<Table*>(buffer.data());
    table = InitialTable();
    HALYARD_RETURN_IF_ERROR(queue.Dispatch(kernel_, {}, {buffer}));
    HALYARD_RETURN_IF_ERROR(queue.Finish());
    return table.front();
  }

  void Release() override { kernel_ = {}; }

 private:
  const Device& device_;
  Kernel kernel_;
};

// Times `work` as if it were the program's first, with no pages left over from another load.
Sampler TimedFromCold(std::function<absl::Status()> work) {
  return [timed = Timed(std::move(work))] {
    ReturnFreedPages();
    return timed();
  };
}

absl::Status RunAndCheck(Loader& loader, uint32_t kernel, uint32_t seed) {
  HALYARD_ASSIGN_OR_RETURN(const uint32_t result, loader.Run());
  const uint32_t expected = LibraryKernelResult(kernel, seed);
  return result == expected ? absl::OkStatus() : WrongResult(result, " instead of ", expected);
}

// Every sample has a new seed, so that no cache of the vendor's has its pipeline.
absl::StatusOr<Costs> TimeSpirvLoads(const Setting& setting, uint32_t count, Packing packing) {
  HALYARD_ASSIGN_OR_RETURN(const std::string bundle, BundleLibrary(count, packing));
  const uint32_t kernel = count / 2;
  uint32_t seed = std::random_device()();
  const auto side = [&](std::string_view name, Loader& loader) {
    const Sampler load =
        TimedFromCold([&] { return loader.Load(bundle, LibraryKernelName(kernel), ++seed); });
    const auto sample = [&loader, load] {
      loader.Release();
      return load();
    };
    return Side{name, sample, [&] { return RunAndCheck(loader, kernel, seed); }};
  };
  HalyardLoader own(setting.device);
  std::vector<Side> sides = {side("Halyard", own)};
  std::unique_ptr<Loader> raw;
  if (const Baseline* baseline = setting.baseline()) {
    HALYARD_ASSIGN_OR_RETURN(raw,
                             baseline->open_loader({.uuid = setting.device.info().uuid}, nullptr));
    sides.push_back(side(baseline->name, *raw));
  }
  return setting.Time(std::move(sides), Placement::kAnywhere);
}

// On another driver the modules are dead weight beside the device's own code. The baseline
// decompresses the bundle, and has Halyard load that code alone.
absl::StatusOr<Costs> TimeOtherLoads(const Setting& setting, uint32_t count, Packing packing) {
  const Device& device = setting.device;
  HALYARD_ASSIGN_OR_RETURN(const std::string code,
                           FindKernelCode({.targets = device.info().targets}));
  HALYARD_ASSIGN_OR_RETURN(const std::string bundle, BundleLibrary(count, packing, code));
  const auto load = [&device](std::string_view file) -> absl::Status {
    HALYARD_ASSIGN_OR_RETURN(const Executable program,
                             device.LoadExecutable(std::as_bytes(std::span(file))));
    return program.FindKernel("add").status();
  };
  const auto by_hand = [&] {
    HALYARD_RETURN_IF_ERROR(DecompressByHand(bundle).status());
    return load(code);
  };
  return setting.Time({{"Halyard", TimedFromCold([&] { return load(bundle); })},
                       {"by hand", TimedFromCold(by_hand)}},
                      Placement::kAnywhere);
}

absl::StatusOr<Costs> TimeLoads(const Setting& setting, uint32_t count, Packing packing) {
  return setting.device.info().driver == "vulkan" ? TimeSpirvLoads(setting, count, packing)
                                                  : TimeOtherLoads(setting, count, packing);
}

}  // namespace

absl::StatusOr<Costs> LoadSmall(const Setting& setting) {
  return TimeLoads(setting, kFewModules, Packing::kZlib);
}

absl::StatusOr<Costs> LoadZlib(const Setting& setting) {
  return TimeLoads(setting, kManyModules, Packing::kZlib);
}

absl::StatusOr<Costs> LoadZstd(const Setting& setting) {
  return TimeLoads(setting, kManyModules, Packing::kZstd);
}

absl::StatusOr<Costs> LoadClang(const Setting& setting) {
  return TimeLoads(setting, kManyModules, Packing::kClang);
}

// Both sides are raw Vulkan, and each sample opens the device anew, as a program's next run does.
// The time includes the first dispatch, since some drivers finish compiling only then.
absl::StatusOr<Costs> PipelineCache(const Setting& setting) {
  const Baseline* baseline = FindBaseline(setting.device.info().driver);
  if (baseline == nullptr || baseline->open_loader == nullptr) return Costs();
  HALYARD_ASSIGN_OR_RETURN(const std::string bundle, BundleLibrary(1, Packing::kZstd));
  const auto first_run = [&](std::string* cache) -> absl::StatusOr<Seconds> {
    HALYARD_ASSIGN_OR_RETURN(const std::unique_ptr<Loader> loader,
                             baseline->open_loader({.uuid = setting.device.info().uuid}, cache));
    const Stopwatch watch;
    HALYARD_RETURN_IF_ERROR(loader->Load(bundle, LibraryKernelName(0), /*seed=*/1));
    HALYARD_RETURN_IF_ERROR(RunAndCheck(*loader, 0, /*seed=*/1));
    return watch.Read();
  };
  std::string cache;
  HALYARD_RETURN_IF_ERROR(first_run(&cache).status());
  std::cerr << absl::StreamFormat("  the VkPipelineCache has %d bytes\n", cache.size());
  return setting.Time({{"no VkPipelineCache", [&] { return first_run(nullptr); }},
                       {"a VkPipelineCache", [&] { return first_run(&cache); }}},
                      Placement::kAnywhere);
}

}  // namespace halyard::bench
