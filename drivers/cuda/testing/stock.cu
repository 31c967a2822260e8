// Ordinary CUDA, for nvcc.

#include <cstdint>

struct Mixed {
  uint8_t narrow;
  uint64_t wide;
  uint16_t halves[3];
};

// Past the 4 KiB from which a cubin describes parameters in another way.
struct Large {
  uint32_t words[5000];
};

__device__ uint32_t offset = 7;
__constant__ uint32_t factors[2] = {2, 3};

extern "C" __global__ void echo(uint8_t a, uint64_t* to, Mixed mixed, float b, int16_t c) {
  to[0] = a;
  to[1] = mixed.narrow + mixed.wide + mixed.halves[2];
  to[2] = __float_as_uint(b);
  to[3] = c;
}

// Its name is mangled.
__global__ void scale(const float* x, float* y, double a, int n, uint16_t bits) {
  y[n] = x[bits] * a;
}

extern "C" __global__ void pick(uint32_t* to, const __grid_constant__ Large large) {
  *to = large.words[4999];
}

extern "C" __global__ void __launch_bounds__(64) reverse(uint32_t* words) {
  __shared__ uint32_t tile[64];
  tile[threadIdx.x] = words[threadIdx.x];
  __syncthreads();
  words[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x] * factors[threadIdx.x % 2] + offset;
}
