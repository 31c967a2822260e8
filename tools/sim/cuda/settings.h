// The simulated machine, as the environment describes it.

#ifndef HALYARD_TOOLS_SIM_CUDA_SETTINGS_H_
#define HALYARD_TOOLS_SIM_CUDA_SETTINGS_H_

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "tools/sim/settings.h"

namespace halyard::sim::cuda {

inline constexpr char kDriverVersionVariable[] = "HALYARD_SIM_DRIVER_VERSION";
inline constexpr char kHideVariable[] = "HALYARD_SIM_HIDE";
inline constexpr char kInitErrorVariable[] = "HALYARD_SIM_INIT_ERROR";
inline constexpr char kTidyProcessVariable[] = "HALYARD_SIM_TIDY_PID";

struct Settings : CommonSettings {
  uint32_t target;               // 80 for sm_80.
  uint32_t opt_in_shared_bytes;  // The most that a workgroup of that target can have.
  int driver_version;            // 12040 for 12.4.
  uint32_t newest_ptx;           // 84 for 8.4.
  bool compiles_ptx;             // Unless CUDA_DISABLE_PTX_JIT is 1.
  std::set<std::string, std::less<>> hidden;
  CUresult init_error;
  int tidy_process;  // The process that must release everything before it exits.
};

// Throws `BadSetting`.
Settings ReadSettings();

// "GPU-" and the UUID of a card, as nvidia-smi prints it.
std::string UuidOf(int gpu);

// The cards that CUDA_VISIBLE_DEVICES leaves of `gpus`, by ordinal. Throws if it names one twice.
std::vector<int> VisibleGpus(int gpus);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_SETTINGS_H_
