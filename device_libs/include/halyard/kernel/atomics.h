// The atomic operations of <halyard/kernel.h>.

#ifndef HALYARD_KERNEL_ATOMICS_H_
#define HALYARD_KERNEL_ATOMICS_H_

namespace halyard::kernel {

// The pointee's type may carry the shared address space, which no value can.
auto AtomicAdd(auto* address, auto value) {
#ifdef __AMDGCN__
  return __scoped_atomic_fetch_add(address, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
#else
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
#endif
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_ATOMICS_H_
