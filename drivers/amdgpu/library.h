// libhsa-runtime64.so.1, and its errors.

#ifndef HALYARD_DRIVERS_AMDGPU_LIBRARY_H_
#define HALYARD_DRIVERS_AMDGPU_LIBRARY_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/amdgpu/symbols.h"

namespace halyard::amdgpu {

// It keeps ROCr running. Restarting that is slow and upsets profilers, so the last `Library` stops
// it only if there is an event handler to be rid of. Nor does it where ROCr has other users and
// Halyard has idle queues, which must not be destroyed under them. The file is never unloaded.
class Library : public Symbols {
 public:
  // Loads and starts it. Unavailable, with the reason, if that fails.
  static absl::StatusOr<std::shared_ptr<const Library>> Open();

  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  bool has_import() const { return has_import_; }

  // The status for the result of the function `call`.
  absl::Status Check(hsa_status_t result, const char* call) const {
    return result == HSA_STATUS_SUCCESS ? absl::OkStatus() : Error(result, call);
  }

  // ROCr's name for a result, and what it means.
  std::string Describe(hsa_status_t result) const;

  // Has ROCr call `handler`, which is the same each time, for as long as it runs. There is no way
  // to take a handler back, so if others keep ROCr running after the last `Library`, this code
  // stays loaded.
  absl::Status SetEventHandler(hsa_amd_system_event_callback_t handler) const;

  // Makes dlclose leave the shared object that Halyard is linked into.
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
