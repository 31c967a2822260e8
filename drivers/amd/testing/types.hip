// What HIP does and does not record of types, with what HIP's headers would define.

#define __constant__ __attribute__((constant))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))

__device__ int counter;
__device__ int seed = 3;
__constant__ int factors[2] = {2, 3};
__constant__ int zeros[2];
__constant__ int* address = &counter;  // It takes a relocation.

extern "C" __global__ void plain(const float* x, float* y, float a, int n) { y[n] = a * x[n]; }

extern "C" __global__ void restricted(const float* __restrict__ x, float* __restrict__ y) {
  *y = *x;
}

__global__ void mangled(const float* x, float* y, float a, int n) { y[n] = a * x[n]; }
