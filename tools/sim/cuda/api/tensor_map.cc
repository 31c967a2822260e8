// Tensor maps of matrices without interleaving or swizzling.

#include "tools/sim/cuda/ptx/tensor_map.h"

#include <cstring>

#include "tools/sim/cuda/api/call.h"

namespace halyard::sim::cuda {

extern "C" CUresult cuTensorMapEncodeTiled(
    CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType, cuuint32_t tensorRank,
    void* globalAddress, const cuuint64_t* globalDim, const cuuint64_t* globalStrides,
    const cuuint32_t* boxDim, const cuuint32_t* elementStrides, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion /*l2Promotion*/,
    CUtensorMapFloatOOBfill /*oobFill*/) {
  return Enter(__func__, [&](Call& call) {
    constexpr uint32_t kElementBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};  // By the data type.
    call.Require(tensorRank == 2 && tensorDataType < std::size(kElementBytes) &&
                     interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
                     swizzle == CU_TENSOR_MAP_SWIZZLE_NONE && elementStrides[0] == 1 &&
                     elementStrides[1] == 1,
                 "only plain matrices are simulated");
    const auto address = reinterpret_cast<uint64_t>(globalAddress);
    const ptx::TensorMap map = {~address,
                                globalStrides[0],
                                {globalDim[0], globalDim[1]},
                                {boxDim[0], boxDim[1]},
                                kElementBytes[tensorDataType]};
    bool is_valid = reinterpret_cast<uintptr_t>(tensorMap) % alignof(ptx::TensorMap) == 0 &&
                    address % 16 == 0 && map.row_bytes % 16 == 0 &&
                    map.row_bytes < uint64_t{1} << 40 && map.box[0] * map.element_bytes % 16 == 0;
    for (size_t axis = 0; axis < tensorRank; ++axis) {
      is_valid &= map.size[axis] - 1 <= UINT32_MAX && map.box[axis] - 1 < 256;
    }
    if (!is_valid) throw Error(CUDA_ERROR_INVALID_VALUE);
    std::memcpy(&call.Out(tensorMap), &map, sizeof(map));
  });
}

}  // namespace halyard::sim::cuda
