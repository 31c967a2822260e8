// Ordinary CUDA C++, for nvcc.

#include <assert.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
#include <stdio.h>

#include <type_traits>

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

namespace wmma = nvcuda::wmma;

// One warp computes 2 (A B + C) for 32 by 32 matrices, which `in` and `out` hold as rows of ints.
// Tiles are loaded from shared memory, where each operand has its own order.
template <int kM, int kN, int kK, typename Stored, typename Factor, typename Sum, typename OrderOfA,
          typename OrderOfB>
__device__ void Product(int (*out)[32], const int (*in)[32][32], wmma::layout_t order_of_c) {
  extern __shared__ __align__(32) char memory[];
  constexpr int kStride = 64;
  Stored* const a = reinterpret_cast<Stored*>(memory);
  Stored* const b = a + 32;
  Sum* const c = reinterpret_cast<Sum*>(a + 32 * kStride);
  const auto at = [](bool by_rows, int i, int j) {
    return by_rows ? i * kStride + j : j * kStride + i;
  };
  constexpr bool kRowsOfA = std::is_same_v<OrderOfA, wmma::row_major>;
  constexpr bool kRowsOfB = std::is_same_v<OrderOfB, wmma::row_major>;
  const bool rows_of_c = order_of_c == wmma::mem_row_major;
#pragma unroll 1
  for (int i = 0; i < 32; ++i) {
    a[at(kRowsOfA, i, threadIdx.x)] = Stored(float(in[0][i][threadIdx.x]));
    b[at(kRowsOfB, i, threadIdx.x)] = Stored(float(in[1][i][threadIdx.x]));
    c[at(rows_of_c, i, threadIdx.x)] = Sum(float(in[2][i][threadIdx.x]));
  }
  __syncwarp();
#pragma unroll 1
  for (int tile = 0; tile < 32 * 32 / (kM * kN); ++tile) {
    const int i = tile / (32 / kN) * kM;
    const int j = tile % (32 / kN) * kN;
    wmma::fragment<wmma::matrix_a, kM, kN, kK, Factor, OrderOfA> left;
    wmma::fragment<wmma::matrix_b, kM, kN, kK, Factor, OrderOfB> right;
    wmma::fragment<wmma::accumulator, kM, kN, kK, Sum> sum;
    wmma::load_matrix_sync(sum, c + at(rows_of_c, i, j), kStride, order_of_c);
#pragma unroll 1
    for (int k = 0; k < 32; k += kK) {
      wmma::load_matrix_sync(left, a + at(kRowsOfA, i, k), kStride);
      wmma::load_matrix_sync(right, b + at(kRowsOfB, k, j), kStride);
      wmma::mma_sync(sum, left, right, sum);
    }
    for (int n = 0; n < sum.num_elements; ++n) sum.x[n] += sum.x[n];
    wmma::store_matrix_sync(c + at(rows_of_c, i, j), sum, kStride, order_of_c);
  }
  __syncwarp();
#pragma unroll 1
  for (int i = 0; i < 32; ++i) out[i][threadIdx.x] = int(float(c[at(rows_of_c, i, threadIdx.x)]));
}

// Each workgroup uses other shapes, types and orders.
extern "C" __global__ void Products(int (*outs)[32][32], const int (*in)[32][32]) {
  using Rows = wmma::row_major;
  using Columns = wmma::col_major;
  using Bf16 = __nv_bfloat16;
  using Tf32 = wmma::precision::tf32;
  constexpr auto kRows = wmma::mem_row_major;
  constexpr auto kColumns = wmma::mem_col_major;
  auto* out = outs[blockIdx.x];
  switch (blockIdx.x) {
    case 0:
      return Product<16, 16, 16, half, half, float, Columns, Rows>(out, in, kRows);
    case 1:
      return Product<32, 8, 16, half, half, half, Rows, Columns>(out, in, kRows);
    case 2:
      return Product<8, 32, 16, Bf16, Bf16, float, Rows, Rows>(out, in, kColumns);
    case 3:
      return Product<16, 16, 16, int8_t, int8_t, int, Columns, Columns>(out, in, kColumns);
    case 4:
      return Product<16, 16, 8, float, Tf32, float, Rows, Rows>(out, in, kRows);
    case 5:
      return Product<8, 8, 4, double, double, double, Rows, Columns>(out, in, kRows);
  }
}

extern "C" __global__ void Print() { printf("%s %+d %5.2f%% %llx\n", "x", -3, 1.5f, ~0ULL); }

extern "C" __global__ void Assert(int* out) { assert(out != nullptr); }
