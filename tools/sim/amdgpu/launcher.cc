// `halyard-sim amd`.

#include "tools/sim/launcher.h"

#include <cstdlib>

#include "tools/sim/amdgpu/control.h"
#include "tools/sim/amdgpu/settings.h"

namespace halyard::sim::amdgpu {
namespace {

constexpr char kRocmVariable[] = "HALYARD_SIM_ROCM";
constexpr char kPreloadedLibrary[] = "libhalyard-sim-amd-preload.so";

std::filesystem::path RocrIn(const std::filesystem::path& rocm) {
  constexpr char kRocr[] = "libhsa-runtime64.so.1";
  const std::filesystem::path multiarch = rocm / "lib" / HALYARD_LIBRARY_ARCHITECTURE / kRocr;
  return std::filesystem::exists(multiarch) ? multiarch : rocm / "lib" / kRocr;
}

// A build folder has a link to the ROCm that it found, and an installed launcher has none.
std::string DefaultRocm(const std::filesystem::path& folder) {
  const std::string candidates[] = {folder / "rocm", Variable("ROCM_PATH", ""), "/opt/rocm"};
  for (const std::string& rocm : candidates) {
    if (!rocm.empty() && std::filesystem::exists(RocrIn(rocm))) return rocm;
  }
  return "/usr";
}

void Prepare(const std::filesystem::path& folder) {
  ReadSettings();
  Provide(RocrIn(Variable(kRocmVariable, DefaultRocm(folder).c_str())));
  Provide(folder / kPreloadedLibrary);
  PrependTo("LD_PRELOAD", kPreloadedLibrary);
  PrependTo("HSA_TOOLS_LIB", kLibrary, ' ');
  // ROCr would otherwise cut small allocations from shared blocks, where a stray access is no
  // fault.
  setenv("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1", /*replace=*/0);
  // The cards have no SDMA engines, and on gfx942 ROCr would divide by their number.
  setenv("HSA_ENABLE_SDMA", "0", /*replace=*/1);
}

[[maybe_unused]] const Simulator& simulator = Simulators().emplace_back(Simulator{
    .name = "amd",
    .description = "A kernel driver and GPUs under the real ROCr and HIP",
    .flags =
        {
            {"--target", "T,U", kTargetVariable, "The cards' targets, in turn (gfx90a)"},
            {"--rocm", "DIR", kRocmVariable,
             "The ROCm to run (the build's, or else the machine's)"},
            {"--large-bar", nullptr, kLargeBarVariable, "Let the host reach the cards' memory"},
            {"--no-peers", nullptr, kNoPeersVariable, "Leave out the links between the cards"},
            {"--partitions", nullptr, kPartitionsVariable, "Make the cards partitions of one"},
            {"--intercept-queues", nullptr, kInterceptQueuesVariable,
             "Intercept queues as a profiler does"},
        },
    .prepare = Prepare,
});

}  // namespace
}  // namespace halyard::sim::amdgpu
