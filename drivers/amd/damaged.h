// The error that the readers of code objects share.

#ifndef HALYARD_DRIVERS_AMD_DAMAGED_H_
#define HALYARD_DRIVERS_AMD_DAMAGED_H_

#include "absl/status/status.h"
#include "halyard/driver/errors.h"

namespace halyard::amd {

template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return driver::Invalid("the AMD code object is damaged: ", parts...);
}

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_DAMAGED_H_
