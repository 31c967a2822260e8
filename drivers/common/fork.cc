#include "drivers/common/fork.h"

#include "absl/strings/str_cat.h"
#include "halyard/driver/process.h"

namespace halyard::common {

absl::StatusOr<VendorUsers::User> VendorUsers::Join(const char* vendor) {
  if (driver::fork_history.interrupted_a_delay) {
    return absl::UnavailableError(
        "the fork that made this process interrupted a call into a library's loader or a GPU's "
        "driver");
  }
  if (!empty() && fork_depth_ != driver::fork_history.depth) return StartedBeforeFork(vendor);
  fork_depth_ = driver::fork_history.depth;
  ++count_;
  return User(this);
}

absl::Status StartedBeforeFork(const char* vendor) {
  return absl::UnavailableError(
      absl::StrCat(vendor, " was started before a fork, and works only in the parent; fork before ",
                   "listing or opening devices, or run a new program in the child"));
}

}  // namespace halyard::common
