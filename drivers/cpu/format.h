// The format of host objects.

#ifndef HALYARD_DRIVERS_CPU_FORMAT_H_
#define HALYARD_DRIVERS_CPU_FORMAT_H_

#include "halyard/driver/executable.h"

namespace halyard::cpu {

// It takes any ELF file, and so is tried after the formats of GPUs.
extern const driver::Format kHostObject;

}  // namespace halyard::cpu

#endif  // HALYARD_DRIVERS_CPU_FORMAT_H_
