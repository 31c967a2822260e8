// ROCr does not survive a fork, and HIP runs on it, so both drivers count as its users.

#ifndef HALYARD_DRIVERS_AMD_ROCR_USERS_H_
#define HALYARD_DRIVERS_AMD_ROCR_USERS_H_

#include "absl/status/statusor.h"
#include "drivers/common/fork.h"

namespace halyard::amd {

// Like `VendorUsers::Join`, but also detects that another library started ROCr before the fork.
absl::StatusOr<common::VendorUsers::User> JoinRocrUsers();

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_ROCR_USERS_H_
