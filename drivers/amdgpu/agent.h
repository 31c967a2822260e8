// The GPUs that ROCr shows, which HSA calls agents.

#ifndef HALYARD_DRIVERS_AMDGPU_AGENT_H_
#define HALYARD_DRIVERS_AMDGPU_AGENT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/amdgpu/library.h"
#include "halyard/device_info.h"

namespace halyard::amdgpu {

struct Agent {
  hsa_agent_t handle = {};
  DeviceInfo info = {};
  hsa_amd_memory_pool_t device_pool = {};   // Coarse-grained, and never touched by the host.
  hsa_amd_memory_pool_t host_pool = {};     // Fine-grained, on the nearest CPU that has memory.
  hsa_amd_memory_pool_t kernarg_pool = {};  // Like `host_pool`, but not cached by the GPU.
  bool has_barrier_value = false;  // True if the firmware can wait for a signal to pass a value.
  hsa_fence_scope_t least_acquire = HSA_FENCE_SCOPE_AGENT;  // The acquire between dispatches.
};

// Lists the GPUs in ROCr's order, without creating a queue or allocating on a GPU.
absl::StatusOr<std::vector<Agent>> FindGpus(const Library& hsa);

// Returns nullopt before ROCm 5.3.
std::optional<uint64_t> FreeDeviceBytes(const Library& hsa, const Agent& agent);

// Returns true if `user` can be given access to allocations from `pool`.
bool CanReach(const Library& hsa, const Agent& user, hsa_amd_memory_pool_t pool);

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_AGENT_H_
