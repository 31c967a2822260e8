// The format of AMD code objects.

#ifndef HALYARD_DRIVERS_AMD_FORMAT_H_
#define HALYARD_DRIVERS_AMD_FORMAT_H_

#include "halyard/driver/executable.h"

namespace halyard::amd {

extern const driver::Format kCodeObject;
inline constexpr const driver::Format* kFormats[] = {&kCodeObject};

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_FORMAT_H_
