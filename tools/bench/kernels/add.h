// The body of the benchmark's kernel, which Halyard and the OpenMP baseline both run.

#ifndef HALYARD_TOOLS_BENCH_KERNELS_ADD_H_
#define HALYARD_TOOLS_BENCH_KERNELS_ADD_H_

#include <cstdint>

namespace halyard::bench {

// Each workgroup owns one word. They lie 128 bytes apart, so that threads share no cache line.
inline constexpr uint32_t kWordsPerWorkgroup = 32;

// The 16 bytes that each dispatch passes by value.
struct Terms {
  uint32_t x, y, z, w;
};

inline void Add(uint32_t workgroup, const uint32_t* a, const uint32_t* b, uint32_t* sum,
                Terms terms) {
  const uint32_t i = workgroup * kWordsPerWorkgroup;
  sum[i] += a[i] + b[i] + terms.x + terms.y + terms.z + terms.w;
}

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_KERNELS_ADD_H_
