// The part of <halyard/kernel.h> that clang compiles alike for every GPU.

#ifndef HALYARD_KERNEL_GPU_H_
#define HALYARD_KERNEL_GPU_H_

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): there is no C++ library.
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

extern "C" __attribute__((address_space(3), aligned(16))) char halyard_dynamic_shared[];

namespace halyard::kernel {

struct Uint3 {
  uint32_t x, y, z;
};

template <typename T>
T* DynamicShared() {
  char* bytes = halyard_dynamic_shared;
  return reinterpret_cast<T*>(bytes);
}

}  // namespace halyard::kernel

#define HALYARD_GLOBAL __attribute__((visibility("protected"), used))
#define HALYARD_SHARED static __attribute__((address_space(3), loader_uninitialized))

#endif  // HALYARD_KERNEL_GPU_H_
