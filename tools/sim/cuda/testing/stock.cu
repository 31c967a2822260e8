// Ordinary CUDA C++, for nvcc.

#include <assert.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <stdio.h>

#include "../../testing/functions.h"
#include "math_functions.h"

#define SIM_KERNEL(name)                                               \
  extern "C" __global__ void name(uint64_t* out, const uint64_t* in) { \
    const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;          \
    out[i] = halyard::sim::samples::name(in[2 * i], in[2 * i + 1]);    \
  }
SIM_FUNCTIONS(SIM_KERNEL)

#define SIM_MATH_KERNEL(name, expression)                                     \
  extern "C" __global__ void name(double* out, const double* in) {            \
    const auto function = [](auto x) { return expression; };                  \
    out[2 * threadIdx.x] = function(in[threadIdx.x]);                         \
    out[2 * threadIdx.x + 1] = function(static_cast<float>(in[threadIdx.x])); \
  }
SIM_MATH_FUNCTIONS(SIM_MATH_KERNEL)

__constant__ int weights[4] = {1, 10, 100, 1000};
__device__ unsigned odd_count = 5;

// The weighted sum of one workgroup's int4s, staged through dynamic shared memory.
extern "C" __global__ void Reduce(int* out, const int4* __restrict__ in) {
  extern __shared__ int4 staged[];
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  __pipeline_memcpy_async(&staged[threadIdx.x], &in[threadIdx.x], sizeof(int4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  const int4 v = staged[blockDim.x - 1 - threadIdx.x];
  int sum = v.x * weights[0] + v.y * weights[1] + v.z * weights[2] + v.w * weights[3];
  const unsigned odd = __ballot_sync(~0U, v.x & 1);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % warpSize == 0) {
    atomicAdd(&total, sum);
    atomicAdd(&odd_count, __popc(odd));
  }
  const int large = __syncthreads_count(v.y > 50);
  if (threadIdx.x == 0) *reinterpret_cast<int4*>(out) = {total, large, int(odd_count), 0};
}

extern "C" __global__ void Halves(float* out, const float* in) {
  const __half2 h = __floats2half2_rn(in[0], in[1]);
  const __nv_bfloat162 b = __floats2bfloat162_rn(in[0], in[1]);
  reinterpret_cast<float2*>(out)[0] = __half22float2(__hfma2(h, h, __lowhigh2highlow(h)));
  reinterpret_cast<float2*>(out)[1] = __bfloat1622float2(b * b - __lowhigh2highlow(b));
  out[4] = __hmax(h.x, h.y) / h.x;
  out[5] = b.x < b.y ? __habs(b.y) : __hneg(b.y);
}

extern "C" __global__ void Print() { printf("%s %+d %5.2f%% %llx\n", "x", -3, 1.5f, ~0ULL); }

extern "C" __global__ void Assert(int* out) { assert(out != nullptr); }
