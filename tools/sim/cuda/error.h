// How the stand-in fails. `Error` is thrown inside it and never crosses an entry point.

#ifndef HALYARD_TOOLS_SIM_CUDA_ERROR_H_
#define HALYARD_TOOLS_SIM_CUDA_ERROR_H_

#include <cuda.h>

#include <stdexcept>

#include "tools/sim/text.h"

namespace halyard::sim::cuda {

// Something that a correct program can meet, with the code that CUDA gives for it.
class Error : public std::runtime_error {
 public:
  template <typename... Parts>
  explicit Error(CUresult code, const Parts&... parts)
      : std::runtime_error(Text(parts...)), code_(code) {}

  CUresult code() const { return code_; }

 private:
  CUresult code_;
};

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_ERROR_H_
