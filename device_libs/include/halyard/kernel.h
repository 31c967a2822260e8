// Kernels in portable C++. docs/kernels.md is the guide.
//
//   HALYARD_GLOBAL float bias;
//
//   HALYARD_KERNEL(saxpy, const float* x, float* y, float a, uint32_t n) {
//     const uint32_t i = halyard::kernel::GlobalId().x;
//     if (i < n) y[i] += a * x[i] + bias;
//   }
//
// Each target's header defines the following; the functions are in `halyard::kernel`.
//
//   HALYARD_KERNEL(name, parameters...)  Begins a kernel, at global scope. Its body runs once for
//                                        each invocation. Parameters are pointers or plain data.
//   HALYARD_BOUNDED_KERNEL(most, name, parameters...)
//                                        The same for workgroups of at most `most` invocations,
//                                        which lets it have more registers on AMD GPUs.
//   HALYARD_GLOBAL                       Before a variable at global scope that is not const:
//                                        `Executable::FindGlobal` finds it.
//   HALYARD_SHARED                       Before a local variable: there is one for each workgroup.
//                                        It starts with undefined contents.
//   Uint3 LocalId(), WorkgroupId()       The invocation in its workgroup; that in the grid.
//   Uint3 WorkgroupSize(), WorkgroupCount()
//   T* DynamicShared<T>()                The launch's `shared_memory_bytes`, 16-aligned.
//   void Barrier()                       Waits for the rest of the workgroup, and sees its writes.
//   T AtomicAdd(T* address, T value)     For integers, across the device. Gives the old value.
//   float Sqrt(float)                    Correctly rounded.
//   float Exp(float)                     With a relative error under 1e-5.
//   float Sin(float), Cos(float)         With an error under 2e-6, up to 100,000 radians.
//   float HalfToFloat(uint16_t)          From the bits of an IEEE half.
//   uint16_t FloatToHalf(float)          To the nearest one.
//
// An invocation's locals are its own: their addresses mean nothing to another invocation.
// GPUs have no C++ library: only <cstddef>, <cstdint>, and `memcpy` and `memset` of <cstring>.

#ifndef HALYARD_KERNEL_H_
#define HALYARD_KERNEL_H_

// IWYU pragma: begin_exports
#if defined(HALYARD_VULKAN)
#include "halyard/kernel/vulkan.h"
#elif defined(__NVPTX__)
#include "halyard/kernel/ptx.h"
#elif defined(__AMDGCN__)
#include "halyard/kernel/amdgpu.h"
#else
#include "halyard/kernel/host.h"
#endif

#include "halyard/kernel/atomics.h"
#include "halyard/kernel/math.h"
#include "halyard/kernel/matrix.h"
#include "halyard/kernel/numbers.h"
#include "halyard/kernel/subgroup.h"
#include "halyard/kernel/wide.h"
// IWYU pragma: end_exports

// Other compilers take the registers that they need, whatever the workgroup's size.
#ifndef HALYARD_BOUNDED_KERNEL
#define HALYARD_BOUNDED_KERNEL(most, ...) HALYARD_KERNEL(__VA_ARGS__)
#endif

namespace halyard::kernel {

// The invocation's place in the whole grid.
inline Uint3 GlobalId() {
  const Uint3 group = WorkgroupId();
  const Uint3 size = WorkgroupSize();
  const Uint3 local = LocalId();
  return {group.x * size.x + local.x, group.y * size.y + local.y, group.z * size.z + local.z};
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_H_
