// The cuda driver. docs/cuda.md describes it.

#ifndef HALYARD_DRIVERS_CUDA_DRIVER_H_
#define HALYARD_DRIVERS_CUDA_DRIVER_H_

#include "halyard/driver/driver.h"

namespace halyard::cuda {

driver::DriverEntry Entry();

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_DRIVER_H_
