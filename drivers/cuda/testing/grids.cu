// Ordinary CUDA whose workgroups work together, for nvcc.

#include <cooperative_groups.h>

#include <cstdint>

// Each thread takes the next one's word.
extern "C" __global__ void rotate(uint32_t* words) {
  const auto grid = cooperative_groups::this_grid();
  const uint32_t next = words[(grid.thread_rank() + 1) % grid.num_threads()];
  grid.sync();
  words[grid.thread_rank()] = next;
}

// Each workgroup of a cluster takes the next one's words, through that one's shared memory.
__device__ void PassOn(uint32_t* words) {
  __shared__ uint32_t tile[32];
  const auto cluster = cooperative_groups::this_cluster();
  uint32_t& own = words[blockIdx.x * blockDim.x + threadIdx.x];
  tile[threadIdx.x] = own;
  cluster.sync();
  own =
      cluster.map_shared_rank(tile, (cluster.block_rank() + 1) % cluster.num_blocks())[threadIdx.x];
  cluster.sync();
}

extern "C" __global__ void pass_on(uint32_t* words) { PassOn(words); }

extern "C" __global__ void __cluster_dims__(2, 1, 1) pass_on_in_pairs(uint32_t* words) {
  PassOn(words);
}

extern "C" __global__ void increment(uint32_t* word) {
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
  ++*word;
}

extern "C" __global__ void increment_without_waiting(uint32_t* word) { ++*word; }
