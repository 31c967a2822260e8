// What the queues of one card share.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_GPU_H_
#define HALYARD_TOOLS_SIM_AMDGPU_GPU_H_

#include <hsa/hsa.h>

#include <array>
#include <cstdint>
#include <mutex>

#include "tools/sim/amdgpu/cache.h"
#include "tools/sim/amdgpu/control.h"
#include "tools/sim/amdgpu/events.h"
#include "tools/sim/amdgpu/fences.h"
#include "tools/sim/amdgpu/memory.h"
#include "tools/sim/amdgpu/settings.h"
#include "tools/sim/random.h"

namespace halyard::sim::amdgpu {

struct Gpu {
  template <typename T>
  T* At(uint64_t address, uint64_t count = 1) const {
    return memory.At<T>(index, address, count);
  }

  void Acquire(uint32_t scope) {
    if (scope != HSA_FENCE_SCOPE_NONE) fences.Acquire();
    if (scope == HSA_FENCE_SCOPE_SYSTEM) cache.Acquire();
  }

  void Release(uint32_t scope) {
    if (scope != HSA_FENCE_SCOPE_NONE) fences.Release();
    if (scope == HSA_FENCE_SCOPE_SYSTEM) cache.Release();
  }

  int index;
  const Card& card;

  // The machine's.
  std::mutex& mutex;
  Memory& memory;
  Events& events;
  Random& random;

  Cache cache = {};
  Fences fences = {};
  GpuCounts counts = {};
  std::array<uint16_t, 256> headers = {};  // A ring, by the count of packets.
  bool paused = false;
  bool faulted = false;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_GPU_H_
