// The state that the parts of one open device share.

#ifndef HALYARD_DRIVERS_AMDGPU_CONTEXT_H_
#define HALYARD_DRIVERS_AMDGPU_CONTEXT_H_

#include <cstddef>

#include "drivers/amdgpu/agent.h"
#include "drivers/amdgpu/executable.h"
#include "drivers/amdgpu/faults.h"
#include "drivers/amdgpu/library.h"

namespace halyard::amdgpu {

inline constexpr size_t kQueueCount = 4;

struct Context {
  const Library& hsa;
  const Agent agent;
  const Faults::Handle faults;
  const Builtins builtins;
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_CONTEXT_H_
