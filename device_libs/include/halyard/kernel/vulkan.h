// <halyard/kernel.h> for Vulkan: freestanding C++ that clang compiles to LLVM's IR, and
// halyard-spirv from there to SPIR-V.

#ifndef HALYARD_KERNEL_VULKAN_H_
#define HALYARD_KERNEL_VULKAN_H_

#include "halyard/kernel/gpu.h"  // IWYU pragma: export

namespace halyard::kernel {

#define HALYARD_INTERNAL_BUILTINS(name) \
  {halyard_vulkan_##name(0), halyard_vulkan_##name(1), halyard_vulkan_##name(2)}
inline Uint3 LocalId() { return HALYARD_INTERNAL_BUILTINS(local_id); }
inline Uint3 WorkgroupId() { return HALYARD_INTERNAL_BUILTINS(workgroup_id); }
inline Uint3 WorkgroupSize() { return HALYARD_INTERNAL_BUILTINS(workgroup_size); }
inline Uint3 WorkgroupCount() { return HALYARD_INTERNAL_BUILTINS(workgroup_count); }
#undef HALYARD_INTERNAL_BUILTINS

inline void Barrier() { halyard_vulkan_barrier(); }

}  // namespace halyard::kernel

#define HALYARD_KERNEL(name, ...)                                                        \
  extern "C" constexpr ::halyard::kernel::internal::vulkan::Signature<void(__VA_ARGS__)> \
      halyard_signature_##name = {};                                                     \
  extern "C" __attribute__((nvptx_kernel, visibility("protected"))) void name(__VA_ARGS__)
#define HALYARD_INTERNAL_DESCRIBE(name, instance)                                         \
  extern "C" constexpr ::halyard::kernel::internal::vulkan::Signature<instance::Function> \
      halyard_signature_##name = {{instance::kSize.x, instance::kSize.y, instance::kSize.z}};
#define HALYARD_INTERNAL_ATTRIBUTES(instance) __attribute__((nvptx_kernel, visibility("protected")))

#endif  // HALYARD_KERNEL_VULKAN_H_
