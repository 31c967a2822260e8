// The one list of this build's drivers.

#include "drivers/cpu/driver.h"
#include "halyard/driver/driver.h"

#ifdef HALYARD_HAS_AMDGPU
#include "drivers/amdgpu/driver.h"
#endif
#ifdef HALYARD_HAS_CUDA
#include "drivers/cuda/driver.h"
#endif
#ifdef HALYARD_HAS_HIP
#include "drivers/hip/driver.h"
#endif
#ifdef HALYARD_HAS_VULKAN
#include "drivers/vulkan/driver.h"
#endif

namespace halyard::driver {

std::span<const DriverEntry> BuiltinDrivers() {
  static const DriverEntry kEntries[] = {
#ifdef HALYARD_HAS_CUDA
      cuda::Entry(),
#endif
#ifdef HALYARD_HAS_HIP
      hip::Entry(),
#endif
#ifdef HALYARD_HAS_AMDGPU
      amdgpu::Entry(),
#endif
#ifdef HALYARD_HAS_VULKAN
      vulkan::Entry(),
#endif
      cpu::Entry(),
  };
  return kEntries;
}

}  // namespace halyard::driver
