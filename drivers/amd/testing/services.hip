// Kernels that reach for the runtime as ROCm's device library does: through the hidden arguments of
// version 5. Each -D adds one.

#define __device__ extern "C" __attribute__((device))
#define __global__ extern "C" __attribute__((global))
#define HIDDEN(offset) (*(long**)((const char*)__builtin_amdgcn_implicitarg_ptr() + (offset)))

__global__ void plain(int* to) { *to = __builtin_amdgcn_workgroup_size_x(); }
__global__ void indirect(void (*function)()) { function(); }

#ifdef PRINTS
__device__ void __ockl_printf_begin() { *HIDDEN(80) = 1; }
__global__ void prints() { __ockl_printf_begin(); }
#endif

#ifdef ALLOCATES
__device__ void __ockl_dm_alloc() { *HIDDEN(96) = 1; }
__global__ void allocates() { __ockl_dm_alloc(); }
#endif

#ifdef CONSTRUCTS
__attribute__((device)) int value;
__device__ __attribute__((constructor)) void construct() { value = __builtin_readcyclecounter(); }
#endif

#ifdef MANAGES
__attribute__((managed)) __attribute__((device)) int both;
__global__ void manages() { ++both; }
#endif
