#include <cuda/ptx>

#include "samples/tma/tiles.h"

// Each workgroup transposes a tile in shared memory. The tensor memory accelerator stores it, and
// leaves out what lies past the matrix's edges.
extern "C" __global__ void transpose(const __grid_constant__ Transposition job) {
  alignas(128) __shared__ uint32_t tile[kTileSide][kTileSide];
  const uint32_t row = blockIdx.y * kTileSide + threadIdx.y;
  const uint32_t column = blockIdx.x * kTileSide + threadIdx.x;
  if (row < job.side && column < job.side)
    tile[threadIdx.x][threadIdx.y] = job.from[row * job.side + column];
  cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
  __syncthreads();
  if (threadIdx.x != 0 || threadIdx.y != 0) return;
  const int32_t corner[] = {static_cast<int32_t>(row), static_cast<int32_t>(column)};
  cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_global, cuda::ptx::space_shared, &job.to, corner,
                                  tile);
  cuda::ptx::cp_async_bulk_commit_group();
  cuda::ptx::cp_async_bulk_wait_group(cuda::ptx::n32_t<0>());
}
