// Ordinary HIP kernels, with what HIP's headers would define. VERSION is the code object's.

#define __device__ __attribute__((device))
#define __global__ extern "C" __attribute__((global))
#define __shared__ __attribute__((shared))
#define HIDDEN(type, offset) \
  (*(const type*)((const char*)__builtin_amdgcn_implicitarg_ptr() + offset))

__device__ unsigned primes[4] = {2, 3, 5, 7};

// What a launcher has to supply, from wherever this version keeps it.
__global__ void launch(unsigned* to) {
  extern __shared__ volatile unsigned dynamic[];
  dynamic[0] = 0;
  to[0] = __builtin_amdgcn_workgroup_size_x();
  to[1] = __builtin_amdgcn_workgroup_size_y();
  to[2] = __builtin_amdgcn_workgroup_size_z();
#if VERSION == 4
  to[3] = __builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x();
  to[4] = __builtin_amdgcn_grid_size_y() / __builtin_amdgcn_workgroup_size_y();
  to[5] = __builtin_amdgcn_grid_size_z() / __builtin_amdgcn_workgroup_size_z();
  to[6] = HIDDEN(long, 0) | HIDDEN(long, 8) | HIDDEN(long, 16);  // The global offsets.
#else
  to[3] = HIDDEN(unsigned, 0);
  to[4] = HIDDEN(unsigned, 4);
  to[5] = HIDDEN(unsigned, 8);
  to[6] = HIDDEN(long, 40) | HIDDEN(long, 48) | HIDDEN(long, 56);
  to[6] |= HIDDEN(short, 18) | HIDDEN(short, 20) | HIDDEN(short, 22);  // The remainders.
  to[7] = HIDDEN(short, 64);                                           // The dimensions.
  to[8] = HIDDEN(unsigned, 120);                                       // The dynamic LDS.
  to[9] = HIDDEN(void*, 200) == (void*)__builtin_amdgcn_queue_ptr();
#endif
}

struct alignas(128) Aligned {
  unsigned words[32];
};

__global__ void aligned(unsigned* to, char before, Aligned aligned, short after) {
  to[0] = before;
  to[1] = aligned.words[31];
  to[2] = after;
  unsigned long address = (unsigned long)__builtin_amdgcn_kernarg_segment_ptr();
  asm("" : "+s"(address));  // The compiler would take the answer for granted.
  to[3] = address % 128;
}

// Each invocation looks its own word up in a table in its private memory.
__global__ void scratch(unsigned* words) {
  const unsigned id = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
  volatile unsigned table[200];
  for (unsigned i = 0; i < 200; ++i) table[i] = 1000 * id + i;
  words[id] = table[words[id] % 200];
}

__device__ __attribute__((noinline)) unsigned Fibonacci(unsigned n) {
  volatile unsigned kept = n;
  return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(kept - 2) + (kept - n);
}

__global__ void recursive(unsigned* word) { *word = Fibonacci(*word); }

__global__ __attribute__((amdgpu_flat_work_group_size(1, 64))) void bounded(unsigned* to) {
  *to = primes[3];
}

__global__ void traps() { __builtin_trap(); }
