// Kernels that no GPU runs, or that refusal_test.cc patches so, beside one that any runs.

#define __global__ extern "C" __attribute__((global))

struct Huge {
  int words[1 << 19];
};

__global__ void plain(int* to) { *to = 7; }
__global__ void by_value(int* to, int value) { *to = value; }
__global__ void huge_argument(int* to, Huge huge) { *to = huge.words[*to]; }

__global__ void all_shared(int* to) {
  __attribute__((shared)) volatile int words[1 << 14];
  words[to[0]] = 1;
  to[0] = words[to[1]];
}

// This is how `grid.sync()` waits on GPUs that have a global wave sync.
extern "C" __attribute__((global)) void synchronizes(unsigned* to) {
  __builtin_amdgcn_ds_gws_barrier(*to, 0);
}
