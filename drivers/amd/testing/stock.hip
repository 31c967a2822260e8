// Ordinary HIP kernels, with what HIP's headers would define.

#define __device__ __attribute__((device))
#define __global__ extern "C" __attribute__((global))
#define __shared__ __attribute__((shared))

struct alignas(32) Wide {
  double values[4];
};

__device__ int counts[5] = {1, 2, 3, 4, 5};
__device__ int* counts_pointer = counts;  // It takes a relocation.
__device__ float zeros[100];

__global__ void nothing() {}

__global__ void mixed(char a, double* to, short b, Wide wide) {
  to[__builtin_amdgcn_workgroup_size_x()] = a + b + wide.values[3] + *counts_pointer;
}

__global__ __attribute__((amdgpu_flat_work_group_size(1, 64))) void tiles(int* to, int index) {
  __shared__ volatile int fixed[24];
  extern __shared__ volatile int dynamic[];
  volatile int locals[40];
  locals[index] = fixed[index] + dynamic[index];
  *to = locals[*to];
}

// The compiler cannot see what this calls.
__global__ void indirect(void (*function)()) { function(); }
