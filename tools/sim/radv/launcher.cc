// `halyard-sim radv`.

#include "tools/sim/launcher.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "tools/sim/settings.h"

namespace halyard::sim::radv {
namespace {

constexpr char kMesaVariable[] = "HALYARD_SIM_MESA";
constexpr char kPreloadedLibrary[] = "libhalyard-sim-radv-preload.so";
constexpr char kShim[] = "libamdgpu_noop_drm_shim.so";
// The cards from gfx9 on that Mesa 25.0's shim describes. It aborts on a name that it lacks.
constexpr char kTargets[] =
    "navi31,navi21,navi10,vega10,gfx1150,raphael_mendocino,vangogh,renoir,raven2,raven";

std::filesystem::path ManifestIn(const std::filesystem::path& mesa) {
  for (const auto& entry : std::filesystem::directory_iterator(mesa / "share/vulkan/icd.d")) {
    if (entry.path().filename().string().starts_with("radeon_icd.")) return entry.path();
  }
  throw std::runtime_error(mesa.string() + " has no manifest of RADV's");
}

void Prepare(const std::filesystem::path& folder) {
  const std::string target = Variable(kTargetVariable, "navi31");
  if (std::ranges::count(Split(kTargets), target) == 0) {
    throw BadSetting(kTargetVariable, target, Text("one of ", kTargets));
  }
  // A build folder has a link to the Mesa that it found, and an installed launcher has none.
  const std::filesystem::path built = folder / "mesa";
  const std::filesystem::path mesa = std::filesystem::absolute(
      Variable(kMesaVariable, std::filesystem::exists(built) ? built.c_str() : "/usr"));
  const std::filesystem::path libraries = mesa / "lib" / HALYARD_LIBRARY_ARCHITECTURE;
  Provide(libraries / kShim);
  Provide(folder / kPreloadedLibrary);
  PrependTo("LD_PRELOAD", kShim);
  PrependTo("LD_PRELOAD", kPreloadedLibrary);
  SetVariable("AMDGPU_GPU_ID", target);
  SetVariable("VK_DRIVER_FILES", ManifestIn(mesa));
  // The system's layer that sorts devices may be of another Mesa.
  SetVariable("NODEVICE_SELECT", "1");
  // Every run then compiles its kernels, and leaves nothing in the cache of the user's own Mesa.
  setenv("MESA_SHADER_CACHE_DISABLE", "true", /*replace=*/0);
}

[[maybe_unused]] const Simulator& simulator = Simulators().emplace_back(Simulator{
    .name = "radv",
    .description = "A card that runs nothing, under Mesa's real Vulkan driver for AMD",
    .flags =
        {
            {"--target", "T", kTargetVariable, "The card, by Mesa's name for it (navi31)"},
            {"--mesa", "DIR", kMesaVariable,
             "The prefix of the Mesa to run (the build's, or else the machine's)"},
        },
    .has_common_flags = false,
    .prepare = Prepare,
});

}  // namespace
}  // namespace halyard::sim::radv
