// NVIDIA's three formats.

#ifndef HALYARD_DRIVERS_CUDA_FORMAT_H_
#define HALYARD_DRIVERS_CUDA_FORMAT_H_

#include "halyard/driver/executable.h"

namespace halyard::cuda {

extern const driver::Format kCubin;
extern const driver::Format kFatbin;
extern const driver::Format kPtx;

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMAT_H_
