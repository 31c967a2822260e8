// Kernels in portable C++. docs/kernels.md is the guide.
//
//   HALYARD_GLOBAL float bias;
//
//   HALYARD_KERNEL(saxpy, const float* x, float* y, float a, uint32_t n) {
//     const uint32_t i = halyard::kernel::GlobalId().x;
//     if (i < n) y[i] += a * x[i] + bias;
//   }
//
// These begin a kernel, at global scope. Its body runs once for each invocation, and its parameters
// are pointers or plain data. A `size` is a constant, or `(x, y)` or `(x, y, z)`.
//
//   HALYARD_KERNEL(name, parameters...)  The launch chooses the workgroup's size.
//   HALYARD_BOUNDED_KERNEL(most, name, parameters...)
//                                        The same for workgroups of at most `most` invocations,
//                                        which lets it have more registers on AMD GPUs.
//   HALYARD_FIXED_KERNEL(size, name, parameters...)
//                                        A workgroup has this size, which a launch may leave out.
//   HALYARD_STRIDED_KERNEL(size, name, parameters...)
//                                        The same on a GPU. On the CPU a workgroup has one
//                                        invocation, so loops step by `WorkgroupSize`. They are
//                                        vectorized there, which changes the order of their sums.
//
// A template gives many kernels:
//
//   template <typename Op, typename T>
//   HALYARD_STRIDED_TEMPLATE(128, apply, T* x, uint32_t n) HALYARD_REQUIRES(condition) { ... }
//
//   HALYARD_INSTANTIATE(negate_f32, apply<Negate, float>);
//   HALYARD_INSTANTIATE_TABLE(apply, ((abs, Abs), (exp, Exp)), ((f32, float), (f16, Half)));
//
//   HALYARD_KERNEL_TEMPLATE, HALYARD_FIXED_TEMPLATE, HALYARD_STRIDED_TEMPLATE
//                                        Take what the kernel of that form takes, and define none.
//   HALYARD_REQUIRES(condition)          Optional. On a target where the constant is false the
//                                        kernel is absent, and the body is not instantiated.
//   HALYARD_INSTANTIATE(name, template<arguments>)
//   HALYARD_INSTANTIATE_TABLE(template, axes...)
//                                        Define kernels; kernel/table.h describes a table.
//
// In a kernel, with the functions in `halyard::kernel`:
//
//   HALYARD_GLOBAL                       Before a variable at global scope that is not const:
//                                        `Executable::FindGlobal` finds it.
//   HALYARD_SHARED                       Before a local variable: there is one for each workgroup.
//                                        It starts with undefined contents.
//   Uint3 LocalId(), WorkgroupId()       The invocation in its workgroup; that in the grid.
//   Uint3 GlobalId()                     The invocation in the grid. Not in a strided kernel.
//   Uint3 WorkgroupSize(), WorkgroupCount()
//   T* DynamicShared<T>()                The launch's `shared_memory_bytes`, 16-aligned.
//   void Barrier()                       Waits for the rest of the workgroup, and sees its writes.
//   void AwaitEarlierWork()              Optional. Before it, the kernel writes only its locals and
//                                        workgroup memory, and reads only what no unfinished work
//                                        writes. A GPU may run that part early.
//
// The headers included below have the rest, which docs/kernel-library.md lists.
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
#include "halyard/kernel/dot_block.h"
#include "halyard/kernel/math.h"
#include "halyard/kernel/matrix.h"
#include "halyard/kernel/numbers.h"
#include "halyard/kernel/subgroup.h"
#include "halyard/kernel/table.h"
#include "halyard/kernel/wide.h"
// IWYU pragma: end_exports

// Other compilers take the registers that they need, whatever the workgroup's size.
#ifndef HALYARD_BOUNDED_KERNEL
#define HALYARD_BOUNDED_KERNEL(most, ...) HALYARD_KERNEL(__VA_ARGS__)
#endif

namespace halyard::kernel {

inline Uint3 GlobalId() {
  // Unlike a call of `IsKnownStrided`, this is removed in code that is not optimized too.
  if (__builtin_constant_p(internal::OpaqueTrue())) internal::GlobalIdInStridedKernel();
  const Uint3 group = WorkgroupId();
  const Uint3 size = WorkgroupSize();
  const Uint3 local = LocalId();
  return {group.x * size.x + local.x, group.y * size.y + local.y, group.z * size.z + local.z};
}

// tools/compiler/halyard_compiler/overlap.py tells what becomes of the comment.
[[gnu::always_inline]] inline void AwaitEarlierWork() {
#ifdef __NVPTX__
  asm volatile("// halyard: await earlier work" ::: "memory");
#endif
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_H_
