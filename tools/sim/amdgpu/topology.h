// The files in which the kernel describes the cards to ROCr.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_TOPOLOGY_H_
#define HALYARD_TOOLS_SIM_AMDGPU_TOPOLOGY_H_

#include <cstdint>
#include <map>
#include <string>

#include "tools/sim/amdgpu/settings.h"

namespace halyard::sim::amdgpu {

// How the kernel's interface names the card `gpu`.
inline constexpr uint32_t kFirstGpuId = 0x5100;
constexpr uint32_t GpuId(int gpu) { return kFirstGpuId + static_cast<uint32_t>(gpu); }

inline constexpr uint32_t kLdsBytes = 64 * 1024;

// The text of each file, by its path in the topology's folder. Node 0 is the host.
std::map<std::string, std::string> DescribeTopology(const Settings& settings);

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_TOPOLOGY_H_
