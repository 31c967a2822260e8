// The simulated machine, as the environment describes it.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_SETTINGS_H_
#define HALYARD_TOOLS_SIM_AMDGPU_SETTINGS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tools/sim/settings.h"

namespace halyard::sim::amdgpu {

inline constexpr char kInterceptQueuesVariable[] = "HALYARD_SIM_INTERCEPT_QUEUES";
inline constexpr char kLargeBarVariable[] = "HALYARD_SIM_LARGE_BAR";
inline constexpr char kNoPeersVariable[] = "HALYARD_SIM_NO_PEERS";
inline constexpr char kPartitionsVariable[] = "HALYARD_SIM_PARTITIONS";

struct Card {
  bool is_before_gfx9() const { return version < 90000; }

  std::string processor;  // "gfx90a".
  uint32_t version = 0;   // 90010 for gfx90a, as the kernel writes it.
  bool sramecc = true;
  bool is_apu = false;
};

struct Settings : CommonSettings {
  std::vector<Card> cards;
  bool xnack = false;  // The kernel has one mode for all the cards of a process.
  bool large_bar = false;
  bool peers = true;
  bool partitions = false;  // Each eight cards are parts of one, as on an MI300X in CPX mode.
  bool intercepts_queues = false;  // As a profiler does.
};

// Throws `BadSetting`.
Settings ReadSettings();

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_SETTINGS_H_
