// HIP for stock clang. Builtins stand for `threadIdx` and the like, which need ROCm's device
// library.

#pragma clang force_cuda_host_device begin
#include "tools/sim/amdgpu/isa/testing/operations.h"
#pragma clang force_cuda_host_device end

namespace isa = halyard::sim::amdgpu::isa;

#ifndef __HIP_DEVICE_COMPILE__

#define SIM_ON_HOST(name)                                                       \
  __attribute__((host, device)) uint64_t name##OnHost(uint64_t a, uint64_t b) { \
    return isa::name(a, b);                                                     \
  }
SIM_OPERATIONS(SIM_ON_HOST)

#else

#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define KERNEL extern "C" __attribute__((global)) void

static __device__ uint32_t Thread() { return __builtin_amdgcn_workitem_id_x(); }
static __device__ uint32_t Block() { return __builtin_amdgcn_workgroup_id_x(); }
static __device__ uint32_t Global() {
  return Block() * __builtin_amdgcn_workgroup_size_x() + Thread();
}

static __device__ void SyncThreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// The second gives a whole wave the same values, and so is mostly scalar instructions.
#define SIM_KERNELS(name)                                                             \
  KERNEL name(uint64_t* out, const uint64_t* in) {                                    \
    out[Global()] = isa::name(in[2 * Global()], in[2 * Global() + 1]);                \
  }                                                                                   \
  KERNEL name##Uniform(uint64_t* __restrict__ out, const uint64_t* __restrict__ in) { \
    out[Block()] = isa::name(in[2 * Block()], in[2 * Block() + 1]);                   \
  }
SIM_OPERATIONS(SIM_KERNELS)

KERNEL WidthsInLds(uint64_t* out, const uint64_t* in) {
  alignas(16) __shared__ uint32_t words[128][20];
  out[Global()] = isa::Widths(in[2 * Global()], in[2 * Global() + 1], words[Thread()]);
}

alignas(16) __device__ uint32_t global_words[128][20];

KERNEL WidthsInGlobalMemory(uint64_t* out, const uint64_t* in) {
  out[Global()] = isa::Widths(in[2 * Global()], in[2 * Global() + 1], global_words[Thread()]);
}

// Neighbours in a column are 64 elements apart, which has instructions of its own.
KERNEL Transpose(uint64_t (*matrix)[64]) {
  __shared__ uint64_t tile[64][64];
  for (int i = 0; i < 64; i += 2) {
    const uint64_t rows[] = {matrix[i][Thread()], matrix[i + 1][Thread()]};
    tile[i][Thread()] = rows[0];
    tile[i + 1][Thread()] = rows[1];
  }
  SyncThreads();
  for (int i = 0; i < 64; ++i) matrix[i][Thread()] = tile[Thread()][i];
}

KERNEL Ids(uint32_t* out) {
  const uint32_t x = Global();
  const uint32_t y = __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y() +
                     __builtin_amdgcn_workitem_id_y();
  const uint32_t z = __builtin_amdgcn_workgroup_id_z() * __builtin_amdgcn_workgroup_size_z() +
                     __builtin_amdgcn_workitem_id_z();
  const uint32_t row = z * __builtin_amdgcn_grid_size_y() + y;
  out[row * __builtin_amdgcn_grid_size_x() + x] += z << 16 | y << 8 | x;
}

__constant__ int weights[4] = {1, 10, 100, 1000};
__device__ int odd_count = 5;

// The weighted sum of one workgroup's values, staged through dynamic shared memory.
KERNEL Reduce(int* out, const isa::Vector<int, 4>* in) {
  extern __shared__ isa::Vector<int, 4> staged[];
  __shared__ int total;
  if (Thread() == 0) total = 0;
  staged[Thread()] = in[Thread()];
  SyncThreads();
  const isa::Vector<int, 4> v = staged[__builtin_amdgcn_workgroup_size_x() - 1 - Thread()];
  int sum = v.x * weights[0] + v.y * weights[1] + v.z * weights[2] + v.w * weights[3];
  const uint32_t lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  for (int by = 32; by > 0; by /= 2) sum += __builtin_amdgcn_ds_bpermute(4 * (lane ^ by), sum);
  if (lane == 0) __atomic_fetch_add(&total, sum, __ATOMIC_RELAXED);
  __atomic_fetch_add(&odd_count, v.x & 1, __ATOMIC_SEQ_CST);
  SyncThreads();
  if (Thread() == 0) *out = total;
}

template <typename T>
__device__ void Combine(T* cells, T value) {
  constexpr int kOrder = __ATOMIC_RELAXED;
  __atomic_fetch_add(&cells[0], value, kOrder);
  __atomic_fetch_sub(&cells[1], value, kOrder);
  __atomic_fetch_min(&cells[2], value, kOrder);
  __atomic_fetch_max(&cells[3], value, kOrder);
  __atomic_fetch_add(&cells[4], __atomic_exchange_n(&cells[5], value, kOrder), kOrder);
  T old = 0;
  while (!__atomic_compare_exchange_n(&cells[6], &old, old + value, false, kOrder, kOrder)) {
  }
  __atomic_fetch_xor(&cells[7], value, kOrder);
}

// Eight cells in global memory, and eight that come from LDS.
template <typename T>
__device__ void CombineInBoth(T* out, const T* in) {
  __shared__ T cells[8];
  if (Thread() < 8) cells[Thread()] = 0;
  SyncThreads();
  Combine(out, in[Thread()]);
  Combine(cells, in[Thread()]);
  SyncThreads();
  if (Thread() < 8) out[8 + Thread()] = cells[Thread()];
}

KERNEL Atomics32(int32_t* out, const int32_t* in) { CombineInBoth(out, in); }
KERNEL Atomics64(uint64_t* out, const uint64_t* in) { CombineInBoth(out, in); }

static __device__ __attribute__((noinline)) void Triple(uint32_t* value) { *value *= 3; }

// One flat instruction, with lanes in each of the three apertures.
KERNEL Apertures(uint32_t* out) {
  __shared__ uint32_t shared[64];
  uint32_t own = 100;
  shared[Thread()] = 10;
  out[Thread()] = 1;
  Triple(Thread() % 3 == 0 ? &out[Thread()] : Thread() % 3 == 1 ? &shared[Thread()] : &own);
  out[Thread()] += own + shared[Thread()];
}

// Each row is what the lanes' own numbers become; 99 is a lane that was not written.
KERNEL Shuffles(int (*out)[64]) {
  const int lane = Thread();
  out[0][lane] = __builtin_amdgcn_update_dpp(99, lane, 0x1b, 0xf, 0xf, false);
  out[1][lane] = __builtin_amdgcn_update_dpp(99, lane, 0x103, 0xf, 0xf, false);
  out[2][lane] = __builtin_amdgcn_update_dpp(99, lane, 0x112, 0xf, 0xf, true);
  out[3][lane] = __builtin_amdgcn_update_dpp(99, lane, 0x121, 0x5, 0xe, false);
  out[4][lane] = __builtin_amdgcn_update_dpp(99, lane, 0x138, 0xf, 0xf, false);
  out[5][lane] = __builtin_amdgcn_update_dpp(99, lane, 0x140, 0xf, 0xf, false);
  out[6][lane] = __builtin_amdgcn_ds_swizzle(lane, 0x401f);
  out[7][lane] = __builtin_amdgcn_ds_permute(4 * (lane + 5), lane);
  out[8][lane] = __builtin_amdgcn_readlane(lane, 41);
  int sum = lane;
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 0xf, 0xf, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x112, 0xf, 0xf, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x114, 0xf, 0xf, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x118, 0xf, 0xf, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x142, 0xa, 0xf, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x143, 0xc, 0xf, false);
  out[9][lane] = sum;
  out[10][lane] = __builtin_amdgcn_ds_swizzle(lane, 0xc060);
  out[11][lane] = __builtin_amdgcn_ds_swizzle(lane, 0xc420);
  out[12][lane] = __builtin_amdgcn_ds_swizzle(lane, 0xe010);
}

#ifdef __gfx950__
// Each lane gives its number and that plus 100.
KERNEL SwapsRows(int (*out)[4]) {
  const auto rows = __builtin_amdgcn_permlane16_swap(Thread(), Thread() + 100, false, false);
  const auto halves = __builtin_amdgcn_permlane32_swap(Thread(), Thread() + 100, false, false);
  out[Thread()][0] = rows[0];
  out[Thread()][1] = rows[1];
  out[Thread()][2] = halves[0];
  out[Thread()][3] = halves[1];
}

// Each lane puts its eight bytes in LDS, and then has them loaded as halves or as bytes.
KERNEL LoadsTransposed(uint64_t* data, bool as_bytes) {
  using Halves = __attribute__((address_space(3))) isa::Vector<int16_t, 4>;
  using Words = __attribute__((address_space(3))) isa::Vector<int, 2>;
  __shared__ uint64_t staged[64];
  uint64_t* own = &staged[63 - Thread()];
  *own = data[Thread()];
  SyncThreads();
  data[Thread()] = as_bytes ? __builtin_bit_cast(uint64_t, __builtin_amdgcn_ds_read_tr8_b64_v2i32((Words*)own))
      : __builtin_bit_cast(uint64_t, __builtin_amdgcn_ds_read_tr16_b64_v4i16((Halves*)own));
}
#endif

KERNEL CopyThroughBuffers(void* out, uint32_t out_bytes, void* in, uint32_t in_bytes) {
  constexpr int kDwordFormat = 0x27000;
  const auto from = __builtin_amdgcn_make_buffer_rsrc(in, 0, in_bytes, kDwordFormat);
  const auto to = __builtin_amdgcn_make_buffer_rsrc(out, 0, out_bytes, kDwordFormat);
  const auto words = __builtin_amdgcn_raw_buffer_load_b128(from, 16 * Thread(), 0, 0);
  __builtin_amdgcn_raw_buffer_store_b128(words, to, 16 * Thread(), 0, 0);
}

KERNEL Approximations(float (*out)[5], const float* in) {
  const float x = in[Thread()];
  out[Thread()][0] = __builtin_expf(x);
  out[Thread()][1] = __builtin_logf(x * x);
  out[Thread()][2] = __builtin_amdgcn_sinf(x);
  out[Thread()][3] = __builtin_amdgcn_cosf(x);
  out[Thread()][4] = __builtin_amdgcn_rsqf(x * x);
}

KERNEL Clock(uint64_t* out) { *out = __builtin_readsteadycounter(); }

// The first wave waits for the second.
KERNEL Handshake(uint32_t* flag) {
  if (Thread() == 64) __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0) {
  }
}

#endif
