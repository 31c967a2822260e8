// What all the kernels share about their workgroups.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_WORKGROUP_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_WORKGROUP_H_

#include <cstdint>

#include "halyard/kernel.h"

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

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_WORKGROUP_H_
