// NVIDIA's three formats.

#ifndef HALYARD_DRIVERS_CUDA_FORMAT_H_
#define HALYARD_DRIVERS_CUDA_FORMAT_H_

#include <cstdint>

#include "halyard/driver/executable.h"

namespace halyard::cuda {

// NVIDIA does not document fatbins. These are the fields as its tools write them.
struct FatbinHeader {
  static constexpr uint32_t kMagic = 0xba55ed50;

  uint32_t magic = 0;
  uint16_t version = 0;
  uint16_t header_bytes = 0;
  uint64_t entries_bytes = 0;
};

extern const driver::Format kCubin;
extern const driver::Format kFatbin;
extern const driver::Format kPtx;

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMAT_H_
