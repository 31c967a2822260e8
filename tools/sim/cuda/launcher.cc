// `halyard-sim cuda`.

#include "tools/sim/launcher.h"

#include <unistd.h>

#include "tools/sim/cuda/settings.h"

namespace halyard::sim::cuda {
namespace {

constexpr char kLiveExitVariable[] = "HALYARD_SIM_ALLOW_LIVE_EXIT";

void Prepare(const std::filesystem::path& folder) {
  ReadSettings();
  Provide(folder / "libcuda.so.1");
  SetVariable(kTidyProcessVariable, Text(CountIn(kLiveExitVariable, "0", 1) == 0 ? getpid() : 0));
}

[[maybe_unused]] const Simulator& simulator = Simulators().emplace_back(Simulator{
    .name = "cuda",
    .description = "A stand-in libcuda.so.1 that executes PTX",
    .flags =
        {
            {"--target", "T", kTargetVariable, "The cards' architecture (sm_80)"},
            {"--driver-version", "V", kDriverVersionVariable, "The driver's CUDA version (13.4)"},
            {"--hide", "A,B", kHideVariable, "Entry points that cuGetProcAddress does not find"},
            {"--init-error", "N", kInitErrorVariable, "The CUresult of cuInit (0)"},
            {"--allow-live-exit", nullptr, kLiveExitVariable,
             "Let the command exit without releasing everything"},
        },
    .prepare = Prepare,
});

}  // namespace
}  // namespace halyard::sim::cuda
