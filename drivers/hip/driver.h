// The hip driver. docs/hip.md describes it.

#ifndef HALYARD_DRIVERS_HIP_DRIVER_H_
#define HALYARD_DRIVERS_HIP_DRIVER_H_

#include "halyard/driver/driver.h"

namespace halyard::hip {

driver::DriverEntry Entry();

}  // namespace halyard::hip

#endif  // HALYARD_DRIVERS_HIP_DRIVER_H_
