// libhsa-runtime64.so.1, and its errors.

#ifndef HALYARD_DRIVERS_AMDGPU_LIBRARY_H_
#define HALYARD_DRIVERS_AMDGPU_LIBRARY_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/amdgpu/symbols.h"

namespace halyard::amdgpu {

// A `Library` keeps ROCr running. Restarting ROCr is slow and upsets profilers, so the last
// `Library` stops it only to remove an event handler. Even then it does not if ROCr has other users
// and Halyard has idle queues, which must not be destroyed under them. The file is never unloaded.
class Library : public Symbols {
 public:
  // Loads and starts ROCr. Returns Unavailable, with the reason, if that fails.
  static absl::StatusOr<std::shared_ptr<const Library>> Open();

  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  bool has_import() const { return has_import_; }

  // Converts `result`, from the function named `call`, to a status.
  absl::Status Check(hsa_status_t result, const char* call) const {
    return result == HSA_STATUS_SUCCESS ? absl::OkStatus() : Error(result, call);
  }

  // Returns ROCr's name and description of `result`.
  std::string Describe(hsa_status_t result) const;

  // Registers `handler`, which must be the same in every call, for as long as ROCr runs. A handler
  // cannot be unregistered, so if others keep ROCr running after the last `Library`, Halyard's code
  // stays loaded.
  absl::Status SetEventHandler(hsa_amd_system_event_callback_t handler) const;

  // Keeps dlclose from unloading the shared object that Halyard is linked into.
  static void KeepThisCodeLoaded();

 private:
  absl::Status FindSymbols();
  absl::Status Start();
  bool IsRunning() const;
  absl::Status Error(hsa_status_t result, const char* call) const;

  bool has_import_ = true;
  bool started_ = false;
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_LIBRARY_H_
