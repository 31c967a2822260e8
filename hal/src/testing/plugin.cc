// A plugin without devices. Its build gives it a scheme, and may give it a flaw.

#include "halyard/driver/plugin.h"

namespace {

halyard::driver::DriverEntry Entry() {
  return {.name = SCHEME,
          .create = []() -> absl::StatusOr<std::unique_ptr<halyard::driver::Driver>> {
            return absl::UnavailableError("the plugin " SCHEME " was asked");
          }};
}

}  // namespace

HALYARD_DRIVER_PLUGIN({FLAW.entry = Entry})
