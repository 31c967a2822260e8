// What all the kernels share about their workgroups.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_WORKGROUP_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_WORKGROUP_H_

#include <cstdint>

#include "halyard/kernel.h"

// g++ inlines no other function into a strided kernel.
#define HALYARD_GGML_INLINE [[gnu::always_inline]] inline

namespace halyard::ggml {

namespace hk = kernel;

#if defined(HALYARD_VULKAN) || defined(__NVPTX__) || defined(__AMDGCN__)
inline constexpr bool kIsCpu = false;
#else
inline constexpr bool kIsCpu = true;
#endif

// Returns the workgroup's number in a grid from `FlatGrid`. The last few may be past its count.
inline uint32_t FlatWorkgroupId() {
  return hk::WorkgroupId().y * hk::WorkgroupCount().x + hk::WorkgroupId().x;
}

// Returns one of three arguments. Indexing an array of them would move it to a GPU's scratch
// memory.
template <typename T>
HALYARD_GGML_INLINE T Select(uint32_t index, T first, T second, T third) {
  return index == 0 ? first : index == 1 ? second : third;
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_WORKGROUP_H_
