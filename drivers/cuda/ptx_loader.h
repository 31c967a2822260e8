// Loads PTX so that a kernel which CUDA cannot compile fails alone, and so that CUDA compiles only
// the kernels of a large module that are used.

#ifndef HALYARD_DRIVERS_CUDA_PTX_LOADER_H_
#define HALYARD_DRIVERS_CUDA_PTX_LOADER_H_

#include <string>

#include "absl/status/statusor.h"
#include "drivers/cuda/context.h"
#include "drivers/stream/vendor.h"
#include "halyard/reflection.h"

namespace halyard::cuda {

// `info` is what `ReflectPtx` has read from `text`. The caller must hold a `Context::Scope`.
absl::StatusOr<stream::LoadedModule<Context>> LoadPtx(const Context& context, std::string text,
                                                      ExecutableInfo info);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_PTX_LOADER_H_
