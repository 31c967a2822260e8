// <halyard/kernel.h> for NVIDIA GPUs: freestanding C++ that clang compiles to PTX.

#ifndef HALYARD_KERNEL_PTX_H_
#define HALYARD_KERNEL_PTX_H_

#include "halyard/kernel/gpu.h"  // IWYU pragma: export

namespace halyard::kernel {

#define HALYARD_INTERNAL_REGISTERS(name)                     \
  {static_cast<uint32_t>(__nvvm_read_ptx_sreg_##name##_x()), \
   static_cast<uint32_t>(__nvvm_read_ptx_sreg_##name##_y()), \
   static_cast<uint32_t>(__nvvm_read_ptx_sreg_##name##_z())}
inline Uint3 LocalId() { return HALYARD_INTERNAL_REGISTERS(tid); }
inline Uint3 WorkgroupId() { return HALYARD_INTERNAL_REGISTERS(ctaid); }
inline Uint3 WorkgroupSize() { return HALYARD_INTERNAL_REGISTERS(ntid); }
inline Uint3 WorkgroupCount() { return HALYARD_INTERNAL_REGISTERS(nctaid); }
#undef HALYARD_INTERNAL_REGISTERS

inline void Barrier() { __syncthreads(); }

}  // namespace halyard::kernel

#define HALYARD_KERNEL(name, ...) \
  extern "C" __attribute__((nvptx_kernel, visibility("protected"))) void name(__VA_ARGS__)
#define HALYARD_INTERNAL_ATTRIBUTES(instance) __attribute__((nvptx_kernel, visibility("protected")))
#define HALYARD_INTERNAL_DESCRIBE(name, instance)

#endif  // HALYARD_KERNEL_PTX_H_
