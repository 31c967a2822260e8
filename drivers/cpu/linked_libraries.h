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

// The libraries of one load. It is made before the object is opened, and while forks wait.
class LinkedLibraries {
 public:
  using Id = std::pair<uintptr_t, std::string>;  // The base address and the path.

  LinkedLibraries();

  // Keeps the object's system libraries loaded for good, and its helpers that are not safe to
  // unload. FailedPrecondition if the loader gave it another object's helper, or a variable of one,
  // in place of a different one of its own. Blames the libraries that came with the object.
  absl::Status Adopt(void* object, SettingsGuard& settings) const;

  // Follows the unloading of an object.
  static void ForgetUnloaded();

 private:
  std::shared_ptr<const std::set<Id>> before_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_LINKED_LIBRARIES_H_
