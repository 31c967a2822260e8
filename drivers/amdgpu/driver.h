// The amdgpu driver. docs/amdgpu.md describes it.

#ifndef HALYARD_DRIVERS_AMDGPU_DRIVER_H_
#define HALYARD_DRIVERS_AMDGPU_DRIVER_H_

#include "halyard/driver/driver.h"

namespace halyard::amdgpu {

driver::DriverEntry Entry();

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_DRIVER_H_
