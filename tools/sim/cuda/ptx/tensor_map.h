// What the stand-in keeps in the opaque bytes of a CUtensorMap.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_TENSOR_MAP_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_TENSOR_MAP_H_

#include <array>
#include <cstdint>

namespace halyard::sim::cuda::ptx {

// A matrix. Each pair has columns first. The address is disguised, since no program may patch it.
struct alignas(64) TensorMap {
  uint64_t inverted_address;
  uint64_t row_bytes;
  std::array<uint64_t, 2> size;
  std::array<uint32_t, 2> box;
  uint32_t element_bytes;
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_TENSOR_MAP_H_
