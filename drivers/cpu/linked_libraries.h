// The shared libraries that host objects link, of which the process has one for each name.
//
// A helper is one that a host object brought into the process, from outside the system's folders.
// Unlike the application's own libraries and the system's, it may differ from object to object.

#ifndef DRIVERS_CPU_LINKED_LIBRARIES_H_
#define DRIVERS_CPU_LINKED_LIBRARIES_H_

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "drivers/cpu/process_settings.h"

namespace halyard::cpu {

// Tracks the libraries of one load. Construct it before opening the object, under a `LoaderGuard`.
class LinkedLibraries {
 public:
  using Id = std::pair<uintptr_t, std::string>;  // The base address and the path.

  LinkedLibraries();

  // Pins the system libraries of `object`, and its helpers that are not safe to unload. Tells
  // `settings` to remove the handlers of the libraries that the object brought in. Returns
  // FailedPrecondition if the loader gave the object another object's helper, or a variable of one,
  // in place of a different one of its own.
  absl::Status Adopt(void* object, SettingsGuard& settings) const;

  // Drops the records of helpers that are no longer loaded. Call it after unloading an object.
  static void ForgetUnloaded();

 private:
  std::shared_ptr<const std::set<Id>> before_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_LINKED_LIBRARIES_H_
