// libcuda.so.1, and its errors.

#ifndef HALYARD_DRIVERS_CUDA_LIBRARY_H_
#define HALYARD_DRIVERS_CUDA_LIBRARY_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/cuda/symbols.h"

namespace halyard::cuda {

// The library is never unloaded, so this is a plain value.
class Library : public Symbols {
 public:
  // Loads and starts it. Unavailable, with the reason, if that fails.
  static absl::StatusOr<Library> Open();

  // The newest CUDA that the driver supports, such as "12.4".
  std::string version() const;
  bool has_graphs() const { return has_graphs_; }
  bool has_import() const { return has_import_; }

  // The status for the result of the function `call`.
  absl::Status Check(CUresult result, const char* call) const {
    return result == CUDA_SUCCESS ? absl::OkStatus() : Error(result, call);
  }

 private:
  absl::Status Start();
  absl::Status FindSymbols(PFN_cuGetProcAddress_v12000 get_address);
  absl::Status Error(CUresult result, const char* call) const;

  int version_ = 0;
  bool has_graphs_ = true;
  bool has_import_ = true;
};

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_LIBRARY_H_
