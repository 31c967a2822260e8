// The `cpu` driver: host shared objects, run on a pool of threads.

#ifndef DRIVERS_CPU_DRIVER_H_
#define DRIVERS_CPU_DRIVER_H_

#include "halyard/driver/driver.h"

namespace halyard::cpu {

driver::DriverEntry Entry();

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_DRIVER_H_
