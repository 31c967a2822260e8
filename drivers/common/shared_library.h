// A vendor's library, opened at run time.

#ifndef HALYARD_DRIVERS_COMMON_SHARED_LIBRARY_H_
#define HALYARD_DRIVERS_COMMON_SHARED_LIBRARY_H_

#include <dlfcn.h>

#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace halyard::common {

// A copyable handle. The library is never unloaded, since a vendor's threads outlive any use of it.
class SharedLibrary {
 public:
  // Opens whichever of `sonames` is already loaded, or else the first that loads. Returns
  // Unavailable, with each one's reason, if none does. The names must outlive the result.
  static absl::StatusOr<SharedLibrary> Open(std::span<const char* const> sonames) {
    constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;
    for (const char* name : sonames) {
      if (void* handle = dlopen(name, kFlags | RTLD_NOLOAD)) return SharedLibrary(name, handle);
    }
    std::string reasons;
    for (const char* name : sonames) {
      if (void* handle = dlopen(name, kFlags)) return SharedLibrary(name, handle);
      absl::StrAppend(&reasons, reasons.empty() ? "" : "; ", dlerror());
    }
    return absl::UnavailableError(reasons);
  }

  const char* name() const { return name_; }

  // Sets `function` to `symbol`, or to null if the library lacks it. Returns true if it was found.
  template <typename Function>
  bool Find(const char* symbol, Function& function) const {
    function = reinterpret_cast<Function>(dlsym(handle_, symbol));
    return function != nullptr;
  }

  template <typename Function>
  absl::Status Require(const char* symbol, Function& function) const {
    return Find(symbol, function) ? absl::OkStatus() : Missing(symbol);
  }

  // Returns the error for a missing symbol that a driver requires.
  absl::Status Missing(const char* symbol) const {
    return absl::UnavailableError(absl::StrCat(name_, " has no ", symbol));
  }

 private:
  SharedLibrary(const char* name, void* handle) : name_(name), handle_(handle) {}

  const char* name_;
  void* handle_;
};

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_SHARED_LIBRARY_H_
