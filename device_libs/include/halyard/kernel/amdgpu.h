// <halyard/kernel.h> for AMD GPUs from gfx9 on, with waves of 32 or 64: freestanding C++ that needs
// none of ROCm's device libraries.

#ifndef HALYARD_KERNEL_AMDGPU_H_
#define HALYARD_KERNEL_AMDGPU_H_

#include "halyard/kernel/gpu.h"  // IWYU pragma: export

namespace halyard::kernel {

#define HALYARD_INTERNAL_REGISTERS(name) \
  {__builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(), __builtin_amdgcn_##name##_z()}
inline Uint3 LocalId() { return HALYARD_INTERNAL_REGISTERS(workitem_id); }
inline Uint3 WorkgroupId() { return HALYARD_INTERNAL_REGISTERS(workgroup_id); }
inline Uint3 WorkgroupSize() { return HALYARD_INTERNAL_REGISTERS(workgroup_size); }

// The packet counts invocations, in whole workgroups.
inline Uint3 WorkgroupCount() {
  const Uint3 grid = HALYARD_INTERNAL_REGISTERS(grid_size);
  const Uint3 size = WorkgroupSize();
  return {grid.x / size.x, grid.y / size.y, grid.z / size.z};
}
#undef HALYARD_INTERNAL_REGISTERS

// The instruction alone orders no memory.
inline void Barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

}  // namespace halyard::kernel

#define HALYARD_KERNEL(...) HALYARD_BOUNDED_KERNEL(1024, __VA_ARGS__)
#define HALYARD_BOUNDED_KERNEL(most, name, ...)                                  \
  extern "C" __attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(1, most), \
                            visibility("protected"))) void                       \
  name(__VA_ARGS__)
#define HALYARD_INTERNAL_ATTRIBUTES(instance)                                               \
  __attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(1, instance::kMostInvocations), \
                 visibility("protected")))
#define HALYARD_INTERNAL_DESCRIBE(name, instance)

#endif  // HALYARD_KERNEL_AMDGPU_H_
