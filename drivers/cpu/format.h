// The format of host objects.

#ifndef HALYARD_DRIVERS_CPU_FORMAT_H_
#define HALYARD_DRIVERS_CPU_FORMAT_H_

#include "halyard/driver/executable.h"

namespace halyard::cpu {

// This format accepts any ELF file, so it is tried after the GPU formats.
extern const driver::Format kHostObject;

}  // namespace halyard::cpu

#endif  // HALYARD_DRIVERS_CPU_FORMAT_H_
